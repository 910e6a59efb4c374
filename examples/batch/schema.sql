CREATE TABLE accounts (id INTEGER PRIMARY KEY, name TEXT, debt DECIMAL, days_late INTEGER);
INSERT INTO accounts (name, debt, days_late) VALUES ('Anchor Ltd', 120.5, 40), ('Bosun & Co', 80, 0), ('Capstan', 900, 75);
