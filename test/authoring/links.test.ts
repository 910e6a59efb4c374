import { expect, test } from 'vitest';
import { linkColumns } from '../../src/authoring/draft/links.js';
import { detectNotation } from '../../src/authoring/draft/notation.js';
import type { Field } from '../../src/targets/target.js';
import { integerOf } from '../../src/values/types.js';

const TRAITS: Record<string, Partial<Field>> = {
  int: { type: integerOf(32) },
  date: { type: { kind: 'date' } },
  id: { generatedId: true },
  computed: { readOnly: true },
};

/** Columns are written `Heading=value value`, and fields `name:trait`. */
const columnsOf = (columns: string) =>
  columns.split('|').map((column) => {
    const [heading = '', values] = column.split('=');
    return { heading, values: values?.split(' ') ?? [] };
  });

function linking(name: string, columns: string, written: string) {
  const fields = written.split('|').map((field): Field => {
    const [name = '', trait = ''] = field.split(':');
    return { name, type: { kind: 'text' }, readOnly: false, generatedId: false, ...TRAITS[trait] };
  });
  const { links, doubts } = linkColumns(columnsOf(columns), { name, fields });
  return { links: links.map(({ column, field }) => `${column.heading}>${field.name}`).join('|'), doubts };
}

test.each([
  ['t', 'E-mail', 'email'],
  ['t', 'Email Address', 'email'],
  ['t', 'FirstName', 'first_name'],
  ['t', 'FNAME', 'given_name'],
  ['t', 'Surname', 'lastname'],
  ['t', 'Zip', 'postal_code'],
  ['t', 'Billing ZIP Code', 'billing_postcode'],
  ['t', 'Qty=1 2 ten', 'quantity:int'],
  ['t', 'DOB=31/12/1990', 'date_of_birth:date'],
  ['t', 'Tel', 'phone_number'],
  ['t', 'Phone #', 'telephone'],
  ['t', 'Cust No', 'customer_number'],
  ['t', 'CUSTNO', 'customerNumber'],
  ['t', 'Addr1', 'address_line_1'],
  ['t', 'Discount %', 'discount_pct'],
  ['t', 'Month=01 02', 'month:int'],
  ['t', 'Created By', 'created_by'],
  ['t', 'Größe', 'größe'],
  ['clients', 'Client Name', 'name'],
  ['crm.companies', 'Company Phone', 'tel'],
  ['companies', 'Company Name', 'name'],
  ['contacts', 'Company Name', 'company'],
  ['customers', 'Cust No', 'number'],
  ['order_lines', 'Order Line Qty', 'quantity'],
  ['products', 'Name', 'product_name'],
])('in %s, %s feeds %s', (table, column, field) => {
  expect(linking(table, column, field).links).toBe(`${column.split('=')[0]}>${field.split(':')[0]}`);
});

test.each([
  ['t', 'Billing Zip|Shipping Zip', 'postal_code'],
  ['t', 'Billing Zip', 'postal_code'],
  ['t', 'Zip', 'billing_zip|shipping_zip'],
  ['t', 'Zip|Postcode', 'postal_code'],
  ['t', 'Zip|Zip', 'Zip'],
  ['t', 'Tel', 'phone|telephone'],
  ['t', 'Name', 'first_name'],
  ['t', 'First Name', 'name'],
  ['t', 'Mobile', 'phone'],
  ['t', 'Cost', 'price'],
  ['t', 'Discount %', 'discount'],
  ['t', 'Weight (lb)', 'weight'],
  ['t', 'Cust No', 'customer_id'],
  ['t', 'Qty=box crate 1', 'quantity:int'],
  ['t', 'Zip=01234 99501', 'postal_code:int'],
  ['t', 'Quantity=box|Qty=1', 'quantity:int'],
  ['t', 'id', 'id:id'],
  ['t', 'Total', 'total:computed'],
  ['t', 'Created At|Modified On|updatedAt|Date Created', 'created_at|modified_on|updatedAt|date_created'],
  ['t', 'LastModifiedDate|mtime', 'last_modified_date|mtime'],
  ['clients', 'ID', 'id:id|client_id'],
  ['clients', 'Client ID', 'id:id'],
  ['clients', 'Client Created', 'client_created'],
  ['orders', 'Client Name', 'name'],
  ['orders', 'Date', 'order_date|ship_date'],
  ['orders', 'Number of Orders', 'order_number'],
])('in %s, %s is only a doubt for %s', (table, columns, fields) => {
  const { links, doubts } = linking(table, columns, fields);
  expect(links).toBe('');
  expect(doubts).not.toEqual([]);
});

test.each([
  ['t', 'Address 2', 'address_1', ''],
  ['users', 'User Name', 'name', ''],
  ['t', 'Tel|Phone', 'phone', 'Phone>phone'],
  ['t', 'Zip', 'postal_code|zip', 'Zip>zip'],
  ['t', 'Billing Zip|Zip', 'postal_code', 'Zip>postal_code'],
  ['t', 'Discount %|Discount', 'discount|discount_pct', 'Discount %>discount_pct|Discount>discount'],
  ['clients', 'Client Name|Name', 'name', 'Name>name'],
])('in %s, the best of %s for %s wins', (table, columns, fields, links) => {
  expect(linking(table, columns, fields).links).toBe(links);
});

test.each([
  ['dates', 'a=2024-01-02 soon', undefined],
  ['dates', 'a=31/01/2024 01/02/2024 2024-03-04', 'DD/MM/YYYY'],
  ['dates', 'a=9-Mar-2025', undefined],
  ['dates', 'a=01/02/2024', 'DD/MM/YYYY or MM/DD/YYYY?'],
  ['dates', 'a=31/01/24', 'DD/MM/YY?'],
  ['dates', 'a=31/01/2024 01/31/2024', 'DD/MM/YYYY?'],
  ['dates', 'a=31/01/2024|b=01/02/2024', 'DD/MM/YYYY?'],
  ['numbers', 'a=1.5 1.234', undefined],
  ['numbers', 'a=1,5 1.234|b=7', ','],
  ['numbers', 'a=1,234.50', '.'],
  ['numbers', 'a=1,234', '. or ,?'],
  ['numbers', 'a=1.234', '. or ,?'],
  ['numbers', 'a=1,5|b=1.5', ',?'],
])('the %s %s give %s', (kind, written, expected) => {
  const columns = columnsOf(written);
  const [found] = kind === 'dates' ? detectNotation(columns, [], {}) : detectNotation([], columns, {});
  expect(found && found.choices.join(' or ') + (found.isCertain ? '' : '?')).toBe(expected);
});
