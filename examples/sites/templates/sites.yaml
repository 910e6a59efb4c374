description: Sites, with coordinates for their addresses
# This sends the addresses to the US Census Bureau, under a plan too. "url" names another server.
geocode: { provider: census, street: Street, city: City, state: State, zip: Zip }
records:
  - table: sites
