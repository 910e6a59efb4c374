import { LadingError } from '../../../../core/errors.js';
import { quoted } from '../../../../core/wording.js';
import {
  type Column,
  checkOf,
  type Expression,
  type ForeignKey,
  keysOf,
  partOf,
  plainTable,
  type SqlTable,
  type Unique,
  wholeColumns,
} from '../../schema.js';
import { parseCreateIndex, parseCreateTable } from '../../syntax/ddl.js';
import { quoteString } from '../../syntax/standard.js';
import { columnNamed, expressionOf, tokensOf, unquote } from '../../syntax/tokens.js';
import { isStampedBy } from '../../syntax/update-stamps.js';
import { dialect } from './dialect.js';
import { normalizerOf } from './normalize.js';
import { describeType } from './types.js';

export type QueryCatalog = <Found>(sql: string, ...values: (string | null)[]) => Promise<Found[]>;

const { quote, syntax: SYNTAX } = dialect;
/** A trigger's assignment, and whether it is of the present time. */
const ASSIGNMENT = /(?:\bSET\s|,)\s*([^\s=,]+)\s*=\s*(\(?\s*(?:CURRENT_TIMESTAMP|unixepoch\(\)|\w+\([^)]*'now'))?/gi;
const ON_UPDATE = /^(?:(?!\bBEGIN\b).)*\bUPDATE\s+O[NF]\b/is;
const CASELESS = ['NOCASE', 'RTRIM'];

interface ColumnRow {
  name: string;
  type: string;
  notnull: number;
  dflt_value: string | null;
  pk: number;
  hidden: number;
}

const qualified = (name: string) => `main.${quote(name)}`;

function columnOf(name: string, declared: string, collation = 'BINARY', holdsNumbers = false): Column {
  const { type, affinity } = describeType(declared, holdsNumbers);
  const upper = collation.toUpperCase();
  const collate = upper === 'BINARY' ? undefined : `COLLATE ${quote(upper)}`;
  const equality = collate ? (CASELESS.includes(upper) ? 'caseless' : 'unknown') : 'exact';
  return {
    name,
    sql: quote(name),
    type,
    workType: `${affinity} ${collate ?? ''}`,
    collate,
    normalize: normalizerOf(type),
    untyped: declared === '',
    needsWorkTable: declared === '',
    equality,
    notNull: false,
    readOnly: false,
    generatedId: false,
  };
}

/** A default may be a bare or double-quoted word, which SQLite takes as a string. */
function defaultOf(written: string | null): string | undefined {
  if (written === null || /^NULL$/i.test(written)) return undefined;
  const isWord = tokensOf(written, SYNTAX).length === 1 && !/^(?:['\d]|(?:TRUE|FALSE|CURRENT_\w+)$)/i.test(written);
  return isWord ? quoteString(unquote(written)) : `(${written}\n)`;
}

/** Drops the table's name before columns, and turns double-quoted words that name no column into the strings they are. */
function ownExpression(sql: string, columns: Column[]): Expression {
  const tokens = tokensOf(sql, SYNTAX);
  const isQualifier = (i: number) =>
    tokens[i + 1] === '.' && !/^\d/.test(tokens[i] ?? '') && columnNamed(tokens[i + 2] ?? '', columns);
  const own = tokens.map((token, i) => {
    if (isQualifier(i) || (token === '.' && isQualifier(i - 1))) return '';
    const column = columnNamed(token, columns);
    if (column) return /^["`[]/.test(token) ? column.sql : token;
    return token[0] === '"' ? quoteString(unquote(token)) : token;
  });
  return expressionOf(own.join(''), columns);
}

async function describeIndexes(
  ask: QueryCatalog,
  table: SqlTable,
): Promise<{ primary: Unique | undefined; uniques: Unique[] }> {
  const rows = await ask<{ name: string; unique: number; origin: string; sql: string | null }>(
    'SELECT i.name, i."unique", i.origin, s.sql FROM pragma_index_list(?) i LEFT JOIN sqlite_schema s ON s.name = i.name ORDER BY i.seq DESC',
    table.name,
  );
  let primary: Unique | undefined;
  const uniques: Unique[] = [];
  for (const row of rows) {
    const written = row.sql ? parseCreateIndex(row.sql, SYNTAX) : undefined;
    const listed = await ask<{ name: string | null; coll: string }>(
      'SELECT name, coll FROM pragma_index_xinfo(?) WHERE key ORDER BY seqno',
      row.name,
    );
    const parts = listed.map(({ name, coll }, i) => {
      const column = table.fields.find((field) => field.name === name);
      const collate = `COLLATE ${quote(coll.toUpperCase())}`;
      const part = column ? partOf(column) : ownExpression(written?.parts[i] ?? '', table.fields);
      return collate === (column?.collate ?? 'COLLATE "BINARY"') ? part : { ...part, collate };
    });
    const condition = written?.condition === undefined ? undefined : ownExpression(written.condition, table.fields);
    const names = parts.map((part) => unquote(part.sql)).join(', ');
    const index: Unique = {
      name: row.sql ? row.name : `${row.origin === 'pk' ? 'PRIMARY KEY' : 'UNIQUE'} ${names}`,
      parts,
      condition,
    };
    const columns = wholeColumns(index);
    const findsRecords = row.unique || (!condition && index.parts.every((part) => !part.collate));
    if (columns && findsRecords) table.indexes.push(columns);
    if (row.unique) uniques.push(index);
    if (row.origin === 'pk') primary = index;
  }
  return { primary, uniques };
}

/** `rule` is what an update of the value that it points at does. */
export async function linksOf(
  ask: QueryCatalog,
  table: SqlTable,
  end: 'outgoing' | 'incoming',
): Promise<(ForeignKey & { rule: string })[]> {
  const outgoing = end === 'outgoing';
  const rows = await ask<{ child: string; parent: string | null; onUpdate: string; from: string; to: string }>(
    `SELECT t.name AS child, p.name AS parent, k.on_update AS onUpdate, json_group_array(k."from" ORDER BY k.seq) AS "from",
         json_group_array(COALESCE(k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1)) ORDER BY k.seq) AS "to"
       FROM sqlite_schema t JOIN pragma_foreign_key_list(t.name) k
       JOIN sqlite_schema p ON p.type = 'table' AND p.name = k."table" COLLATE NOCASE
       WHERE t.type = 'table' AND t.sql NOT LIKE 'CREATE VIRTUAL%' AND ${outgoing ? 't' : 'p'}.name = ? GROUP BY t.name, k.id`,
    table.name,
  );
  return rows.map((row) => {
    const [own, other] = (outgoing ? [row.from, row.to] : [row.to, row.from]).map(
      (list) => JSON.parse(list) as (string | null)[],
    );
    const name = (outgoing ? row.parent : row.child) ?? '';
    const columnsOf = (names: (string | null)[] = []) =>
      names.flatMap((field) => columnNamed(quote(field ?? ''), table.fields) ?? []);
    const columns =
      name === table.name
        ? columnsOf(other).map((column) => column.sql)
        : (other ?? []).map((field) => quote(field ?? ''));
    return { own: columnsOf(own), table: qualified(name), columns, name, rule: row.onUpdate };
  });
}

export async function describe(ask: QueryCatalog, name: string): Promise<SqlTable> {
  const [found] = await ask<{ sql: string; wr: number; strict: number }>(
    "SELECT s.sql, l.wr, l.strict FROM sqlite_schema s JOIN pragma_table_list l ON l.name = s.name AND l.schema = 'main' WHERE s.name = ?",
    name,
  );
  const definition = parseCreateTable(found?.sql ?? '', SYNTAX);
  const rows = await ask<ColumnRow>('SELECT * FROM pragma_table_xinfo(?)', name);
  const declaredOf = ({ type }: ColumnRow) => (found?.strict && /^ANY$/i.test(type) ? '' : type);
  const numeric = new Set<ColumnRow>();
  for (const row of rows.filter((each) => declaredOf(each) === '')) {
    const [stored] = await ask<{ kind: string }>(
      `SELECT typeof(${quote(row.name)}) AS kind FROM ${qualified(name)} WHERE ${quote(row.name)} IS NOT NULL LIMIT 1`,
    );
    if (stored?.kind === 'integer' || stored?.kind === 'real') numeric.add(row);
  }
  const columns = rows.map((row, i): Column => {
    const volatileDefault = /\brandom(?:blob)?\s*\(/i.test(row.dflt_value ?? '');
    return {
      ...columnOf(row.name, declaredOf(row), definition.columns[i]?.collation, numeric.has(row)),
      notNull: row.notnull === 1,
      readOnly: row.hidden !== 0,
      default: defaultOf(row.dflt_value),
      volatileDefault,
      generatedId: volatileDefault,
    };
  });
  for (const [i, column] of columns.entries()) {
    const computed = definition.columns[i]?.computed;
    if (computed) column.computed = ownExpression(computed, columns).sql;
  }

  const table = plainTable('main', name, qualified(name), columns);
  let { primary, uniques } = await describeIndexes(ask, table);
  // A primary key with no index of its own is the rowid.
  let rowid = primary ? undefined : columns[rows.findIndex((row) => row.pk === 1)];
  if (rowid) {
    const counter = { reusesIds: !tokensOf(found?.sql ?? '', SYNTAX).some((token) => /^AUTOINCREMENT$/i.test(token)) };
    Object.assign(rowid, { notNull: true, generatedId: true, volatileDefault: true, default: undefined, counter });
    primary = { name: `PRIMARY KEY ${rowid.name}`, parts: [partOf(rowid)] };
    uniques = [primary, ...uniques];
    table.indexes.push([rowid]);
  } else if (!found?.wr) {
    const alias = ['rowid', '_rowid_', 'oid'].find((word) => !columnNamed(word, columns));
    if (alias) rowid = columnOf(alias, 'INTEGER');
  }
  table.foreignKeys = await linksOf(ask, table, 'outgoing');
  table.incomingKeys = (await linksOf(ask, table, 'incoming')).filter(
    (link) => link.table !== table.sql && ['NO ACTION', 'RESTRICT'].includes(link.rule),
  );

  const triggers = await ask<{ name: string; sql: string }>(
    "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE ORDER BY 1",
    name,
  );
  // A trigger has to name the primary key to find its record again.
  const others = columns.filter((_, i) => rows[i]?.pk === 0);
  for (const { sql } of triggers) {
    for (const [, field = '', now] of sql.matchAll(ASSIGNMENT)) {
      const column = columnNamed(field, columns);
      if (!column) continue;
      column.rewritten = true;
      column.stamp ||= now !== undefined && ON_UPDATE.test(sql) && isStampedBy(sql, column, others, SYNTAX);
    }
  }
  return Object.assign(table, keysOf(primary, uniques), {
    identity: rowid ? [rowid] : found?.wr && primary ? wholeColumns(primary) : undefined,
    risingId: rowid,
    uniques,
    checks: definition.checks.map((check) => checkOf(check.name, ownExpression(check.sql, columns), check.sql)),
    writeTimeChecks: triggers.map((trigger) => `the trigger ${trigger.name}`),
    conflictClause: definition.resolvesConflicts ? 'OR ABORT' : undefined,
  });
}

export function draft(schema: string | undefined, name: string, definitions: [string, string][]): SqlTable {
  const whole = schema === undefined || schema === 'main' ? name : `${schema}.${name}`;
  if (/^sqlite_/i.test(whole))
    throw new LadingError(`SQLite keeps names like ${quoted(whole)} for itself. Give another with --table`);
  return plainTable(
    'main',
    whole,
    qualified(whole),
    definitions.map(([field, type]) => columnOf(field, type)),
  );
}
