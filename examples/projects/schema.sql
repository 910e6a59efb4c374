CREATE TABLE people (id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, name TEXT NOT NULL, rate DECIMAL(6,2));
CREATE TABLE actions (
  id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, person_id INTEGER REFERENCES people, hours DECIMAL(4,2), billable BOOLEAN
);
CREATE TABLE tasks (id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, who TEXT, minutes INTEGER);
CREATE TABLE utilization (id INTEGER PRIMARY KEY, ref TEXT NOT NULL UNIQUE, employee TEXT, hours DECIMAL(4,2));
CREATE TABLE plans (id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE);
CREATE TABLE stages (id INTEGER PRIMARY KEY, plan_id INTEGER REFERENCES plans, title TEXT, days INTEGER);
CREATE TABLE todos (id INTEGER PRIMARY KEY, ref TEXT NOT NULL UNIQUE, project INTEGER, title TEXT, due DATE);

INSERT INTO people (code, name) VALUES ('P1', 'Ada'), ('P2', 'Bo');
INSERT INTO actions (code, person_id, hours, billable) VALUES ('1', 1, 1.5, 1), ('2', 2, 2, 1), ('3', 2, 9, 0);
INSERT INTO tasks (code, who, minutes) VALUES ('1', 'Ada', 45);
INSERT INTO plans (code) VALUES ('shed'), ('house');
INSERT INTO stages (plan_id, title, days) VALUES (1, 'Assemble', 2), (2, 'Dig', 5), (2, 'Build', 60);
