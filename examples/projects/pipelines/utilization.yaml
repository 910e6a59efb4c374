description: Hours from actions and tasks, merged into one table
schedule: "0 * * * *"
steps:
  - prepare: { as: hours, table: utilization, key: [ref], fields: [ref, employee, hours] }
  - search: { as: actions, table: actions, where: { billable: true }, parents: { person: person_id } }
  - each:
      of: actions
      as: a
      steps:
        - add:
            label: add action
            to: hours
            fields: { ref: { formula: '"A-" & {a.code}' }, employee: a.person.name, hours: a.hours }
  - search: { as: tasks, table: tasks }
  - each:
      of: tasks
      as: t
      steps:
        - add:
            label: add task
            to: hours
            fields:
              { ref: { formula: '"T-" & {t.code}' }, employee: t.who, hours: { formula: "ROUND({t.minutes} / 60, 2)" } }
  - commit: hours
