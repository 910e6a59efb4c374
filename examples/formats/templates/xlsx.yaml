description: One sheet of a workbook
source: { sheet: April }
records:
  - table: products
    fields:
      sku: SKU
      price: New price
