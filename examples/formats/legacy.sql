CREATE TABLE items (item_no TEXT, label TEXT, added DATE);
INSERT INTO items VALUES ('TAPE', 'Duct tape', '2025-02-01'), ('OAKUM', 'Oakum', '1999-06-30');
