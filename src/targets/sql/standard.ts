// The spellings that PostgreSQL and SQLite share.
import type { Dialect } from './session.js';

export const quoteString = (text: string) => `'${text.replaceAll("'", "''")}'`;

export const standard = {
  defaultsClause: 'DEFAULT VALUES',
  tableOptions: '',
  quote: (name) => `"${name.replaceAll('"', '""')}"`,
  dropWork: (table) => `DROP TABLE ${table}`,
  deleteListed: (table, column, other, otherColumn) =>
    `DELETE FROM ${table} WHERE ${column} IN (SELECT ${otherColumn} FROM ${other})`,
  update: ({ table, source, where, set }) =>
    `UPDATE ${table.conflictClause ?? ''} ${table.sql} AS t
     SET ${set.map(([column, value]) => `${column} = ${value}`).join(', ')} FROM ${source} WHERE ${where}`,
} satisfies Partial<Dialect>;
