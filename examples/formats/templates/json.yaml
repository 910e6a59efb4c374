description: A row for each line of each order
source: { path: orders.lines }
records:
  - table: order_lines
    fields:
      order_no: parent.number
      city: parent.to.city
      "*": "*"
