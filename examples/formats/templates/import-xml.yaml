description: Each item names its record
records:
  - { name: Client, table: clients }
  - { name: Contact, table: contacts, key: [email] }
