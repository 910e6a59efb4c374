description: Tells each consignee that a shipment has arrived
mode: rows
allow: [invoke]
method: Message/Send
with:
  connection: mail
  to: "{Consignee} <{Email}>"
  subject: Shipment {Ref} has arrived
  template: arrival.txt
