description: Sums by region
source: { xslt: regions.xsl }
records:
  - table: regions
