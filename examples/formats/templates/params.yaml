description: One row, from --param
source: { format: params }
records:
  - table: products
