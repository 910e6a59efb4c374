CREATE TABLE products (id INTEGER PRIMARY KEY, sku TEXT NOT NULL UNIQUE);
CREATE TABLE clients (id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, name TEXT NOT NULL);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  number TEXT NOT NULL UNIQUE,
  client_id INTEGER NOT NULL REFERENCES clients
);
CREATE TABLE order_lines (
  order_id INTEGER NOT NULL REFERENCES orders,
  position INTEGER NOT NULL,
  product_id INTEGER NOT NULL REFERENCES products,
  total DECIMAL NOT NULL CHECK (total > 0),
  PRIMARY KEY (order_id, position)
);

INSERT INTO products (sku) VALUES ('ANVIL'), ('CLAMP'), ('DRILL');
INSERT INTO clients (code, name) VALUES ('A1', 'Anchor Ltd');
INSERT INTO orders (number, client_id) VALUES ('0101', 1);
INSERT INTO order_lines VALUES (1, 1, 1, 120), (1, 2, 2, 16.5);
