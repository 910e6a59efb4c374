description: Rows of another database
source:
  connection: legacy
  query: SELECT item_no AS sku, label AS name, added AS since FROM items WHERE added >= {Param.Since}
records:
  - table: products
