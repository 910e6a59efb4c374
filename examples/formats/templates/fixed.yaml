description: Fixed width, whose trailer proves that the file came whole
source:
  schema: schema.ini
  trailer: '^T(?<count>\d+)'
records:
  - table: products
