CREATE TABLE products (sku TEXT PRIMARY KEY, name TEXT, price DECIMAL, stock INTEGER, since DATE, withdrawn_by TEXT);
CREATE TABLE order_lines (order_no TEXT, sku TEXT, qty INTEGER, city TEXT, PRIMARY KEY (order_no, sku));
CREATE TABLE clients (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE contacts (id INTEGER PRIMARY KEY, client_id INTEGER REFERENCES clients, email TEXT);
CREATE TABLE regions (name TEXT PRIMARY KEY, sales DECIMAL);
CREATE TABLE deliveries (order_no TEXT PRIMARY KEY, city TEXT, pieces INTEGER);
CREATE TABLE offers (sku TEXT, from_qty INTEGER, price DECIMAL, PRIMARY KEY (sku, from_qty));
