CREATE TABLE products (
  id INTEGER PRIMARY KEY,
  sku TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  price DECIMAL NOT NULL CHECK (price > 0),
  stock INTEGER NOT NULL DEFAULT 0
);

INSERT INTO products (sku, name, price, stock) VALUES
  ('0101', 'Anvil', 120, 4),
  ('0102', 'Bolt cutter', 34.5, 12),
  ('0103', 'Clamp', 8.25, 60);
