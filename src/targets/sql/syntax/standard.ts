// The SQL syntax that PostgreSQL and SQLite share.
import type { Dialect } from '../session.js';

export const quoteString = (text: string) => `'${text.replaceAll("'", "''")}'`;

export const standard = {
  endsTransaction: ([first = '', second]) =>
    /^(?:BEGIN|START|COMMIT|END|ROLLBACK|ABORT|SAVEPOINT|RELEASE|VACUUM|ATTACH|DETACH|PRAGMA)$/.test(first) ||
    (first === 'PREPARE' && second === 'TRANSACTION'),
  defaultsClause: 'DEFAULT VALUES',
  tableOptions: '',
  quote: (name) => `"${name.replaceAll('"', '""')}"`,
  dropWorkTable: (table) => `DROP TABLE IF EXISTS ${table}`,
  deleteListed: (table, column, other, otherColumn) =>
    `DELETE FROM ${table} WHERE ${column} IN (SELECT ${otherColumn} FROM ${other})`,
  deleteMatching: (table, pairs, source, where) =>
    `DELETE FROM ${table.sql} WHERE (${pairs.map(([column]) => column)}) IN (SELECT ${pairs.map(([, value]) => value)} FROM ${source} WHERE ${where})`,
  update: ({ table, source, where, set }) =>
    `UPDATE ${table.conflictClause ?? ''} ${table.sql} AS t
     SET ${set.map(([column, value]) => `${column} = ${value}`).join(', ')} FROM ${source} WHERE ${where}`,
} satisfies Partial<Dialect>;
