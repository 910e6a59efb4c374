description: JSON, reshaped to a row for each order
source: { xslt: deliveries.xsl }
records:
  - table: deliveries
