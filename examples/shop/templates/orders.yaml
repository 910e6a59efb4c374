# yaml-language-server: $schema=../../../schemas/template.json
description: A partner's daily orders, one row for each order line
records:
  - name: client
    table: clients
    key: [code]
    fields:
      code: Client No
      name: { formula: "PROPER({Company})" }
  - name: order
    table: orders
    key: [number]
    fields:
      number: Order No
      client_id: { ref: client }
  - name: line
    table: order_lines
    fields:
      order_id: { ref: order }
      position: Line
      product_id: { lookup: { table: products, by: { sku: SKU } } }
      total: { formula: "ROUND({Qty} * {Price}, 2)" }
