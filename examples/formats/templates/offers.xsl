<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:template match="/Rows">
    <offers>
      <xsl:for-each select="Row">
        <offer sku="{SKU}" from_qty="1" price="{New_price}"/>
        <offer sku="{SKU}" from_qty="10" price="{format-number(New_price * 0.9, '0.00')}"/>
      </xsl:for-each>
    </offers>
  </xsl:template>
</xsl:stylesheet>
