description: Daily readings, staged as they are and summed by month in SQL
statements:
  # Staged values are text, which SQLite would sum as 0 if it is no number.
  validate: |
    SELECT 'kWh must be a whole number' AS message, _line AS line FROM {Staging}
    WHERE kWh IS NULL OR kWh GLOB '*[^0-9]*'
  import: |
    INSERT INTO usage (site, month, kwh)
    SELECT Site, substr(Day, 1, 7), sum(kWh) FROM {Staging} GROUP BY 1, 2
    ON CONFLICT (site, month) DO UPDATE SET kwh = excluded.kwh
  results: SELECT site, month, kwh FROM usage ORDER BY site, month
thresholds: { failure: 1 }
