description: A sheet, reshaped to two rows for each of its own
source: { sheet: April, header: 2, xslt: offers.xsl }
records:
  - table: offers
