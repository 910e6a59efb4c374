// Quickbase's query language, with the traps that it sets for values.
import type { Values } from './fake.js';

type Test = (record: Values) => boolean;

const CRITERION = /^\{(\d+)\.(\w+)\.(?:'((?:[^'\\{}]|\\['\\])*)'|([\w.-]+))\}/;
const ORDERS: Record<string, number[]> = {
  GT: [1],
  AF: [1],
  GTE: [0, 1],
  OAF: [0, 1],
  LT: [-1],
  BF: [-1],
  LTE: [-1, 0],
  OBF: [-1, 0],
};

function criterion(id: string, type: string | undefined, operator: string, operand: string): Test {
  if (/_ask\d+_/.test(operand)) throw new Error('a value asks for a parameter');
  if (type === undefined) return () => false;
  const ordinal = (value: unknown) => (/^\d{4}-/.test(String(value)) ? Date.parse(String(value)) : Number(value));
  const isOrdered = ['numeric', 'currency', 'recordid', 'date', 'timestamp'].includes(type);
  return (record) => {
    const other = /^_fid_(\d+)/i.exec(operand)?.[1];
    const own = String(record[id] ?? (type === 'checkbox' ? false : '')).toLowerCase();
    const wanted = (other ? [String(record[other] ?? '')] : operand.split(/ (?:OR|AND) /)).map((text) =>
      text.toLowerCase(),
    );
    const order = own === '' ? undefined : Math.sign(ordinal(own.toUpperCase()) - ordinal(operand));
    if (operator in ORDERS) return order !== undefined && Boolean(ORDERS[operator]?.includes(order));
    if (operator !== 'EX' && operator !== 'XEX') return wanted.some((text) => own.includes(text));
    return (isOrdered && operand !== '' ? order === 0 : wanted.includes(own)) === (operator === 'EX');
  };
}

/** Throws for broken syntax, and for more than 100 criteria. */
export function parseWhere(where: string, typeOf: (id: string) => string | undefined): Test {
  let [rest, criteria] = [where, 0];
  const take = (word: string) => {
    const isThere = rest.startsWith(word);
    if (isThere) rest = rest.slice(word.length);
    return isThere;
  };
  const joined = (word: 'OR' | 'AND', part: () => Test): Test => {
    const parts = [part()];
    while (take(word)) parts.push(part());
    return (record) => parts[word === 'OR' ? 'some' : 'every']((test) => test(record));
  };
  const any = () => joined('OR', () => joined('AND', single));
  function single(): Test {
    if (take('(')) {
      const inner = any();
      if (take(')')) return inner;
    }
    const [whole, id = '', operator = '', quoted, bare = ''] = CRITERION.exec(rest) ?? [];
    if (!whole || ++criteria > 100) throw new Error(`a broken or overlong query: ${where.slice(0, 200)}`);
    take(whole);
    return criterion(id, typeOf(id), operator, quoted?.replace(/\\(.)/g, '$1') ?? bare);
  }
  const test = any();
  if (rest !== '') throw new Error(`a query ends in ${rest}`);
  return test;
}
