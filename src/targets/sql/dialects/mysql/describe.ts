import { LadingError } from '../../../../core/errors.js';
import { append, at } from '../../../../core/lists.js';
import {
  type Column,
  checkOf,
  type ForeignKey,
  identityOf,
  keysOf,
  partOf,
  plainTable,
  type SqlTable,
  type Unique,
  wholeColumns,
} from '../../schema.js';
import type { ListedTable } from '../../session.js';
import { type Row, type Session, select } from '../../session.js';
import { caseFunctionOf } from '../../syntax/case-functions.js';
import { parseCreateTable } from '../../syntax/ddl.js';
import { isSelfContained } from '../../syntax/self-contained.js';
import { assignedBy, expressionOf } from '../../syntax/tokens.js';
import { markStamps } from '../../syntax/update-stamps.js';
import { dialect, quoteString } from './dialect.js';
import { errorNumber, rejectionOf } from './errors.js';
import { describeType, isInstant } from './types.js';

const { quote, syntax: SYNTAX } = dialect;
const VOLATILE = /^[^']*\b(?:nextval|uuid\w*|sys_guid|rand|random_bytes)\s*\(/i;
const IS_IN_UTC = "SELECT IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone) IN ('UTC', '+00:00')";

/** Reads the catalogue for one table. */
export class Describer {
  readonly #sql: string;

  constructor(
    readonly session: Pick<Session, 'each' | 'run'>,
    readonly isMariaDb: boolean,
    readonly schema: string,
    readonly name: string,
  ) {
    this.#sql = `${quote(schema)}.${quote(name)}`;
  }

  async describe(): Promise<SqlTable> {
    const [[engine, transactions] = []] = await this.#selectCatalog(
      'ENGINE, (SELECT TRANSACTIONS FROM information_schema.ENGINES e WHERE e.ENGINE = x.ENGINE)',
      'TABLES',
    );
    if (transactions !== 'YES') {
      throw new LadingError(
        'unsupported',
        `${this.name} uses the ${engine} engine, which cannot roll back. Convert it: ALTER TABLE ${quote(this.name)} ENGINE = InnoDB`,
      );
    }
    const table = plainTable(this.schema, this.name, this.#sql, await this.#columns());
    await this.#addIndexes(table);
    await this.#addChecks(table);
    await this.#addPartitions(table);
    await this.#addForeignKeys(table);
    await this.#addTriggers(table);
    return table;
  }

  draft(definitions: [string, string][]): SqlTable {
    const columns = definitions.map(([name, type]) => {
      const [, columnType = '', charset = null, collation = null] =
        /^(\S+)(?: CHARACTER SET (\w+))?(?: COLLATE (\w+))?/.exec(type) ?? [];
      return {
        ...describeType(columnType, charset, collation),
        name,
        sql: quote(name),
        notNull: false,
        readOnly: false,
        generatedId: false,
      };
    });
    return plainTable(this.schema, this.name, this.#sql, columns);
  }

  #selectCatalog(columns: string, view: string, rest = '', schemaColumn = 'TABLE_SCHEMA', nameColumn = 'TABLE_NAME') {
    const where = `x.${schemaColumn} = ${quoteString(this.schema)} AND x.${nameColumn} = ${quoteString(this.name)}`;
    return select(this.session, `SELECT ${columns} FROM information_schema.${view} x WHERE ${where} ${rest}`);
  }

  async #columns(): Promise<Column[]> {
    const rows = await this.#selectCatalog(
      'COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, IS_NULLABLE, COLUMN_DEFAULT, EXTRA, GENERATION_EXPRESSION',
      'COLUMNS',
      'ORDER BY ORDINAL_POSITION',
    );
    const columns: Column[] = [];
    for (const [
      name,
      columnType,
      charset = null,
      collation = null,
      nullable,
      catalogDefault = null,
      extra,
      computed,
    ] of rows) {
      const isAutoIncrement = /auto_increment/i.test(extra ?? '');
      const onUpdate = /on update (\S+)/i.exec(extra ?? '')?.[1];
      const column: Column = {
        ...describeType(columnType ?? '', charset, collation),
        name: name ?? '',
        sql: quote(name ?? ''),
        notNull: nullable === 'NO',
        readOnly: Boolean(computed),
        generatedId: isAutoIncrement,
        stamp: onUpdate !== undefined,
        onUpdate,
      };
      // The row start and end of a system-versioned table are generated, though by no expression.
      if (/^ROW (?:START|END)$/.test(computed ?? '')) column.setByTrigger = true;
      else if (computed) column.computed = this.#unescaped(computed);
      if (!computed) column.default = await this.#defaultOf(column, catalogDefault, extra ?? '');
      column.volatileDefault = isAutoIncrement || VOLATILE.test(column.default ?? '');
      column.generatedId = column.volatileDefault;
      const sequence = /^\(nextval\((.*)\)\)$/.exec(column.default ?? '')?.[1];
      if (isAutoIncrement || sequence) column.counter = { sequence };
      columns.push(column);
    }
    // A load of instants runs in UTC, which the table's defaults and triggers must not see in place of another zone.
    const instants = columns.filter(isInstant);
    const isInOtherZone = instants.length > 0 && (await select(this.session, IS_IN_UTC))[0]?.[0] !== '1';
    for (const column of instants) column.needsWorkTable = isInOtherZone;
    return columns;
  }

  async #defaultOf(column: Column, catalogDefault: string | null, extra: string): Promise<string | undefined> {
    if (catalogDefault === null || (this.isMariaDb && catalogDefault === 'NULL')) return undefined;
    const isLiteral = this.isMariaDb ? /^(?:'|x')/i.test(catalogDefault) : !extra.includes('DEFAULT_GENERATED');
    if (/^b'[01]+'$/.test(catalogDefault)) return `(${catalogDefault} + 0)`;
    if (!isLiteral) return `(${this.#unescaped(catalogDefault)})`;
    if (column.type.kind !== 'binary' && !catalogDefault.includes('?'))
      return this.isMariaDb ? catalogDefault : quoteString(catalogDefault);
    // The catalogue shows "?" for a character that it cannot print, so read the real default from a copy of the column.
    await this.session.run(`CREATE TEMPORARY TABLE lading_default SELECT ${column.sql} FROM ${this.#sql} LIMIT 0`);
    await this.session.run('INSERT INTO lading_default () VALUES ()');
    const bytes = column.type.kind === 'binary' ? column.sql : `CONVERT(${column.sql} USING utf8mb4)`;
    const [[hex] = []] = await select(this.session, `SELECT HEX(${bytes}) FROM lading_default`);
    await this.session.run('DROP TEMPORARY TABLE lading_default');
    return column.type.kind === 'binary' ? `x'${hex}'` : quoteString(Buffer.from(hex ?? '', 'hex').toString());
  }

  /** MySQL 8 puts a backslash before each quote of an expression in its catalogue. */
  #unescaped(expression: string): string {
    return this.isMariaDb ? expression : expression.replace(/\\(['\\])/g, '$1');
  }

  async #addIndexes(table: SqlTable): Promise<void> {
    const indexes = new Map<string, (string | null | undefined)[][]>();
    for (const [name, ...row] of await this.#selectCatalog(
      `INDEX_NAME, NON_UNIQUE, INDEX_TYPE, COLUMN_NAME, SUB_PART, ${this.isMariaDb ? 'NULL' : 'EXPRESSION'}`,
      'STATISTICS',
      'ORDER BY INDEX_NAME, SEQ_IN_INDEX',
    )) {
      append(indexes, name ?? '', row);
    }
    const searchableUniques: Unique[] = [];
    for (const [name, rows] of indexes) {
      const [nonUnique, kind] = at(rows, 0);
      const parts = rows.flatMap(([, , field, prefix, expression]) => {
        const column = table.fields.find((candidate) => candidate.name === field);
        if (!column) {
          const part = expressionOf(this.#unescaped(expression ?? ''), table.fields, SYNTAX);
          return caseFunctionOf(part, table.fields) ? part : [];
        }
        return prefix ? { sql: `LEFT(${column.sql}, ${prefix})`, columns: [column] } : partOf(column);
      });
      const index = { name, parts };
      if (parts.length < rows.length) {
        if (nonUnique === '0') table.writeTimeChecks.push(`the unique index ${name}`);
        continue;
      }
      if (nonUnique === '0') table.uniques.push(index);
      if (kind !== 'BTREE' || rows.some(([, , field]) => !field)) continue;
      table.indexes.push(parts.flatMap((part) => part.columns));
      if (nonUnique === '0' && wholeColumns(index)) searchableUniques.push(index);
    }
    const primary = table.uniques.find(({ name }) => name === 'PRIMARY');
    Object.assign(table, keysOf(primary, table.uniques, table.fields), {
      identity: identityOf(primary, searchableUniques),
    });
    const [id, other] = table.identity ?? [];
    if (id?.counter && !id.counter.sequence && !other) table.risingId = id;
  }

  /** The catalogue hides checks from a user whose rights are on the table alone, and garbles some characters. */
  async #addChecks(table: SqlTable): Promise<void> {
    const [[, statement] = []] = await select(this.session, `SHOW CREATE TABLE ${this.#sql}`);
    const uncommented = (statement ?? '').replaceAll('/*!80016 NOT ENFORCED */', 'NOT ENFORCED');
    for (const { name, sql } of parseCreateTable(uncommented, SYNTAX).checks) {
      // MariaDB's JSON is text with this check.
      const json = table.fields.find((column) => sql === `json_valid(${column.sql})`);
      if (json?.type.kind === 'text') json.type = { ...json.type, kind: 'json' };
      table.checks.push(checkOf(name, expressionOf(sql, table.fields, SYNTAX)));
    }
  }

  async #addPartitions(table: SqlTable): Promise<void> {
    const rows = await this.#selectCatalog(
      'PARTITION_METHOD, PARTITION_EXPRESSION, PARTITION_DESCRIPTION',
      'PARTITIONS',
      'ORDER BY PARTITION_ORDINAL_POSITION',
    );
    const [method, expression, last] = rows.at(-1) ?? [];
    const bounds = rows.map(([, , bound]) => bound);
    if (!method || !/^(?:RANGE|LIST)/.test(method) || bounds.some((bound) => /^(?:MAXVALUE|DEFAULT)/.test(bound ?? '')))
      return;
    if (last?.includes('MAXVALUE')) {
      table.writeTimeChecks.push('the partitions');
      return;
    }
    const inPartition = expressionOf(
      method.startsWith('RANGE') ? `(${expression}) < (${last})` : `(${expression}) IN (${bounds.join(', ')})`,
      table.fields,
      SYNTAX,
    );
    table.checks.push({
      ...inPartition,
      name: 'the partitions',
      description: `fits no partition of ${this.name}. Add one, or correct the value`,
    });
  }

  /** Each row has: constraint, this table's column, other schema, other table, other column, ON UPDATE rule. */
  #foreignKeysOf(rows: Row[], table: SqlTable): (ForeignKey & { rule: string })[] {
    const keys = new Map<string, ForeignKey & { rule: string }>();
    for (const [constraint, own, schema, name, other, rule] of rows) {
      const sql = `${quote(schema ?? '')}.${quote(name ?? '')}`;
      const key = keys.get(`${sql} ${constraint}`) ?? {
        own: [],
        table: sql,
        columns: [],
        name: name ?? '',
        rule: rule ?? '',
      };
      keys.set(`${sql} ${constraint}`, key);
      key.own.push(...table.fields.filter((column) => column.name.toLowerCase() === own?.toLowerCase()));
      key.columns.push(quote(other ?? ''));
    }
    return [...keys.values()].filter((key) => key.own.length === key.columns.length);
  }

  /** Searching all databases can be slow. */
  async referrers(table: SqlTable, inAllDatabases: boolean): Promise<(ForeignKey & { rule: string })[]> {
    const rule = `(SELECT UPDATE_RULE FROM information_schema.REFERENTIAL_CONSTRAINTS r WHERE r.CONSTRAINT_SCHEMA = ${quoteString(this.schema)}
      AND r.CONSTRAINT_SCHEMA = x.TABLE_SCHEMA AND r.TABLE_NAME = x.TABLE_NAME AND r.CONSTRAINT_NAME = x.CONSTRAINT_NAME)`;
    const rows = await this.#selectCatalog(
      `CONSTRAINT_NAME, REFERENCED_COLUMN_NAME, TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, ${rule}`,
      'KEY_COLUMN_USAGE',
      `${inAllDatabases ? '' : `AND TABLE_SCHEMA = ${quoteString(this.schema)}`} ORDER BY TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION`,
      'REFERENCED_TABLE_SCHEMA',
      'REFERENCED_TABLE_NAME',
    );
    return this.#foreignKeysOf(rows, table);
  }

  async #addForeignKeys(table: SqlTable): Promise<void> {
    const outgoing = await this.#selectCatalog(
      'CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME',
      'KEY_COLUMN_USAGE',
      'AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION',
    );
    table.foreignKeys = this.#foreignKeysOf(outgoing, table);
    table.incomingKeys = (await this.referrers(table, false)).filter(
      (key) => key.table !== table.sql && ['RESTRICT', 'NO ACTION'].includes(key.rule),
    );
  }

  async #addTriggers(table: SqlTable): Promise<void> {
    const rows = await this.#selectCatalog(
      'TRIGGER_NAME, ACTION_TIMING, EVENT_MANIPULATION, ACTION_STATEMENT',
      'TRIGGERS',
      'ORDER BY 1',
      'EVENT_OBJECT_SCHEMA',
      'EVENT_OBJECT_TABLE',
    );
    table.triggerSources = rows.flatMap(([, , , body]) => body ?? []);
    table.deleteTriggers = [];
    for (const [name, timing, event, body] of rows) {
      (event === 'DELETE' ? table.deleteTriggers : table.writeTimeChecks).push(`the trigger ${name}`);
      if (event === 'DELETE' || timing !== 'BEFORE') continue;
      if (body && isSelfContained(body, SYNTAX)) table.selfContainedTriggers = (table.selfContainedTriggers ?? 0) + 1;
      // Without the TRIGGER right the body is hidden, and it could set anything.
      const assigned = body ? assignedBy(body, table.fields, SYNTAX) : table.fields;
      for (const column of assigned) column.setByTrigger = true;
      if (event === 'UPDATE') markStamps(body ?? '', assigned, table.fields, SYNTAX);
    }
  }
}

const NO_SUCH_TABLE = 1146;

export async function listTables(session: Session): Promise<ListedTable[]> {
  const rows = await select(
    session,
    `SELECT TABLE_SCHEMA, TABLE_NAME, BINARY TABLE_SCHEMA = DATABASE(), TABLE_TYPE FROM information_schema.TABLES
     WHERE TABLE_SCHEMA NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys') AND TABLE_TYPE <> 'SEQUENCE' ORDER BY 1, 2`,
  );
  return rows.map(([schema, name, visible, type]) => ({
    schema: schema ?? '',
    name: name ?? '',
    visible: visible === '1',
    view: type === 'VIEW',
  }));
}

/** A missing table is reported as missing only to a user with SELECT on the whole database, by any grant or role. */
export async function seesAllTables(session: Session, schema: string): Promise<boolean> {
  try {
    await select(session, `SELECT 1 FROM ${quote(schema)}.lading_no_such_table LIMIT 0`);
  } catch (error) {
    if (rejectionOf(error)?.kind === 'denied') return false;
    if (errorNumber(error) !== NO_SUCH_TABLE) throw error;
  }
  return true;
}
