description: Gives a new project a to-do for each stage of its plan
# lading run start-project --input '{"id": 7, "plan": "house", "start": "2025-03-03"}'
trigger: webhook
steps:
  - search: { as: chosen, table: plans, where: { code: { from: trigger.plan } } }
  - each:
      of: chosen
      as: plan
      steps:
        - eachChild:
            of: plan
            table: stages
            by: plan_id
            as: stage
            steps:
              - upsert:
                  table: todos
                  key: [ref]
                  fields:
                    ref: { formula: '{trigger.id} & "-" & {stage.title}' }
                    project: trigger.id
                    title: stage.title
                    due: { formula: 'DATEADD({trigger.start}, {stage.days}, "days")' }
