description: Rates from a CSV file at a URL, whose lines read P1;internal;Ada;95,50
# lading run rates --input '{"url": "https://example.com/rates.csv"}'
steps:
  - import:
      from: { from: trigger.url }
      table: people
      key: [code]
      source: { delimiter: ";", header: false, columns: [code, null, name, rate], decimal: "," }
