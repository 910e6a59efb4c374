<?xml version="1.0" encoding="UTF-8"?>
<orders>
  <order number="0102">
    <city>Leeds</city>
    <line sku="ROPE" qty="5"/>
  </order>
</orders>
