<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:key name="region" match="Row" use="Sales_Region"/>
  <xsl:template match="/Rows">
    <regions>
      <xsl:for-each select="Row[generate-id() = generate-id(key('region', Sales_Region)[1])]">
        <region name="{Sales_Region}" sales="{format-number(sum(key('region', Sales_Region)/Amount[. != '']), '0.00')}"/>
      </xsl:for-each>
    </regions>
  </xsl:template>
</xsl:stylesheet>
