// Common words in headings and field names. Spaces are ignored, so `first name` also covers `firstname`.

/** Each line is a term, and then other ways to write it. A word with a second common meaning is left out. */
export const SYNONYMS = `
  account: acct, acc
  address: addr
  address 1: address line 1, addr 1, addr line 1, street 1
  address 2: address line 2, addr 2, addr line 2, street 2
  amount: amt
  average: avg
  balance: bal
  billing: bill to
  birth date: dob, birth day, birth dt, born on
  category: cat, categ
  city: town
  code: cd
  colour: color
  comment: comments
  company: company name, organization, organisation, organization name, organisation name, org
  country: ctry, cntry
  currency: ccy, currency code
  customer: cust, client
  date: dt
  department: dept
  description: desc, descr
  discount: disc
  email: email address, email addr
  employee: emp, empl
  expiry: expiration
  fax: fax number, fax no, facsimile
  first name: f name, given name, fore name
  height: ht
  id: identifier
  invoice: inv
  job title: position title
  language: lang
  last name: l name, sur name, family name
  latitude: lat
  length: len
  licence: license
  location: loc
  longitude: lon, lng
  manager: mgr
  manufacturer: mfr, mfg
  maximum: max
  message: msg
  middle name: m name
  minimum: min
  mobile: cell, cell phone, mobile phone, mobile number, mobile no, cell number, mobile phone number, mob
  name: nm
  note: notes
  number: no, num, nr, nbr
  order: ord
  payment: pmt, pymt
  percent: pct, percentage
  phone: tel, telephone, phone number, phone no, phone num, tel no, tel number, telephone number, telephone no
  postal code: zip, zip code, post code, postal cd, zip cd
  product: prod
  purchase order: po
  quantity: qty, qnty
  reference: ref
  sequence: seq
  serial number: serial no
  shipping: ship, ship to
  sku: stock keeping unit
  social security number: ssn
  street: street address
  supplier: vendor
  total: tot
  transaction: txn
  unit of measure: uom
  unit price: price per unit, price each
  username: user name, login name
  volume: vol
  warehouse: whse
  website: web site, home page, web address, website url
  weight: wt, wgt
  year: yr
`;

/** Terms that sometimes mean the same. They lead to a suggestion, never to a link. */
export const RELATED = `
  address, street
  amount, total, price, cost, value
  code, number, id, reference, sku
  comment, note, remark, remarks, description
  company, employer, business
  email, mail
  gender, sex
  phone, mobile
  product, item, article, part
  quantity, count, units, stock
  state, province, region, county
  title, name, label
  website, url
`;
