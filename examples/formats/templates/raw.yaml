description: The whole file as one value
source: { format: raw }
statements:
  import: UPDATE products SET withdrawn_by = {FileName} WHERE sku IN (SELECT value FROM json_each({Content}))
