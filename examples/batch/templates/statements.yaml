description: A statement for each account that is late
source:
  format: query
  query: SELECT id, name, debt, days_late FROM accounts WHERE days_late > 30 ORDER BY id
mode: rows
allow: [invoke]
method: Document/Generate
with:
  template: statement.html
  to: ../out/statement-{id}.html
