CREATE TABLE sites (code TEXT PRIMARY KEY, street TEXT, city TEXT, latitude DECIMAL, longitude DECIMAL);
CREATE TABLE usage (site TEXT, month TEXT, kwh INTEGER, PRIMARY KEY (site, month));
