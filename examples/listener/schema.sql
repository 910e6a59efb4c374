CREATE TABLE accounts (id INTEGER PRIMARY KEY, code TEXT UNIQUE NOT NULL, credit INTEGER NOT NULL);
CREATE TABLE credit_changes (account_id INTEGER REFERENCES accounts (id), was INTEGER, now INTEGER);
INSERT INTO accounts (code, credit) VALUES ('A1', 1000), ('A2', 1000);
