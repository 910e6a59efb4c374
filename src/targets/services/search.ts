// A service only narrows a search. The exact filtering and the sorting are done here.
import { type Cell, TypedValue } from '../../values/typed.js';
import type { Value } from '../../values/types.js';
import type { Search, SearchPage } from '../search.js';
import type { Condition, Service, ServiceField, ServiceTable, StoredRecord } from './service.js';
import { TempDatabase } from './temp-database.js';
import { normalized } from './values.js';

const KINDS = { number: 'number', date: 'date', datetime: 'date', time: 'date', list: 'json', file: 'json' } as const;

/** A text that sorts as its value does. Empty comes first. */
function sortKey({ form }: ServiceField, value: Value): string {
  if (typeof value !== 'string') return '';
  // Without its Z, a whole second comes before the same second with a fraction.
  if (form !== 'number') return form === 'datetime' ? value.replace(/Z$/, '') : value;
  const [whole = '', fraction = ''] = value.replace('-', '').split('.');
  const size = String(whole.length).padStart(4, '0') + whole + fraction;
  return value[0] === '-' ? `-${size.replace(/\d/g, (digit) => String(9 - Number(digit)))}~` : size;
}

/** Texts compare exactly. An empty field differs from every value, and is neither above nor below one. */
function predicateOf({ field, is, values }: Condition): (stored: StoredRecord) => boolean {
  const comparable = (value: Value) => (typeof value === 'string' ? (field.comparable?.(value) ?? value) : null);
  if (is === 'eq' || is === 'in' || is === 'ne') {
    const wanted = new Set(values.map(comparable));
    return (stored) => wanted.has(comparable(stored[field.api])) !== (is === 'ne');
  }
  const bound = sortKey(field, values[0]);
  return (stored) => {
    const value = sortKey(field, stored[field.api]);
    if (value === '') return false;
    return value === bound ? is === 'gte' || is === 'lte' : value > bound === (is === 'gt' || is === 'gte');
  };
}

function cellOf({ form }: ServiceField, value: Value): Cell {
  if (typeof value !== 'string') return null;
  if (form === 'boolean') return new TypedValue('boolean', String(value === '1'));
  return form === 'text' ? value : new TypedValue(KINDS[form], value);
}

/** Reads every match before it yields any, so that the caller's writes cannot change the results. */
export async function* search(service: Service, query: Search): AsyncGenerator<SearchPage> {
  const { sort = [], limit = Infinity } = query;
  const [table, fields] = [query.table as ServiceTable, query.fields as ServiceField[]];
  const where = query.where.map(({ field: given, is, values }): Condition => {
    const field = given as ServiceField;
    return { field, is, values: [...new Set(values.map((value) => normalized(field, value) ?? null))] };
  });
  const matchesNothing = ({ is, values }: Condition) =>
    values.length === 0 || (/^[gl]t/.test(is) && values[0] === null);
  if (limit <= 0 || where.some(matchesNothing)) return;
  const predicates = where.map(predicateOf);
  const sorted = sort.map(({ field }) => field as ServiceField);
  const read = [...new Set([...fields, ...sorted, ...where.map(({ field }) => field)])];

  const tempDb = new TempDatabase();
  try {
    const found = tempDb.table(['id TEXT UNIQUE, cells TEXT', ...sort.map((_, i) => `s${i} TEXT`)].join());
    let count = 0;
    for await (const page of service.read({ table, fields: read, where })) {
      for (const stored of page.filter((each) => predicates.every((predicate) => predicate(each)))) {
        count += tempDb.run(
          `INSERT OR IGNORE INTO ${found} VALUES (?, ?${', ?'.repeat(sort.length)})`,
          stored[table.idField.api],
          JSON.stringify(fields.map(({ api }) => stored[api])),
          ...sorted.map((field) => sortKey(field, stored[field.api])),
        );
      }
      if (sort.length === 0 && count >= limit) break;
    }
    const ordered = tempDb.table('cells TEXT');
    const order = [...sort.map(({ descending }, i) => `s${i}${descending ? ' DESC' : ''}`), 'rowid'].join();
    tempDb.run(`INSERT INTO ${ordered} SELECT cells FROM ${found} ORDER BY ${order} LIMIT ${Math.min(limit, count)}`);
    for (const page of tempDb.pages<[number, string]>(`SELECT rowid, cells FROM ${ordered} WHERE rowid > ?`)) {
      yield page.map(([, json]) => {
        const values: Value[] = JSON.parse(json);
        return fields.map((field, f) => cellOf(field, values[f]));
      });
    }
  } finally {
    tempDb.close();
  }
}
