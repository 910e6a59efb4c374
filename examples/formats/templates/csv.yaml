description: A printed report, whose layout and notation need no settings
records:
  - table: products
