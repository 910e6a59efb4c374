description: The supplier's daily stock list
records:
  - table: products
    key: [sku]
    fields:
      sku: Item No
      name: Description
      price: Unit Price
      stock: On Hand
