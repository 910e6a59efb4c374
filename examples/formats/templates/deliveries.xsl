<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/Root">
    <deliveries>
      <xsl:for-each select="orders">
        <delivery order_no="{number}" city="{to/city}" pieces="{sum(lines/qty)}"/>
      </xsl:for-each>
    </deliveries>
  </xsl:template>
</xsl:stylesheet>
