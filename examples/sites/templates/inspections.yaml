description: A task for each row, with each heading as a question
mode: rows
allow: [invoke]
method: Task/Create
with: { list: inspections }
