description: Credit limits, under the rules in credit.mjs
mode: rows
records:
  - table: accounts
    key: [code]
