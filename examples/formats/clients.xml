<ImportCollection>
  <ClientItem>
    <SubscriberID>acme-C-1</SubscriberID>
    <Name>Anchor Ltd</Name>
    <Contacts>
      <ContactItem><Email>ada@example.com</Email></ContactItem>
      <ContactItem><Email>bo@example.com</Email></ContactItem>
    </Contacts>
  </ClientItem>
</ImportCollection>
