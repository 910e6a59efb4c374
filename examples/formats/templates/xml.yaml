description: XML that must meet its schema
source: { path: order.line, xsd: orders.xsd }
records:
  - table: order_lines
    fields:
      order_no: parent.number
      city: parent.city
      "*": "*"
