import { pipeline } from 'node:stream/promises';
import type pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import type { Column } from '../../schema.js';
import type { LoadBatches, Row, Session, WorkColumn } from '../../session.js';
import { namesOf } from '../../stage/layout.js';
import { tabSeparated } from '../../stage/tsv.js';
import { quoteString } from '../../syntax/standard.js';
import { LINE } from '../../work-tables.js';

export function copyIn(client: pg.Client, table: string, columns: WorkColumn[], batches: LoadBatches): Promise<void> {
  return pipeline(tabSeparated(batches), client.query(copyFrom(`COPY ${table} (${namesOf(columns)}) FROM STDIN`)));
}

/** Parses all values in one statement, and only if that fails, one by one. Both steps run inside the server. */
export async function findUnreadable(
  session: Session,
  table: string,
  text: string,
  column: Column,
  onRow: (row: Row) => void,
): Promise<void> {
  const isAltered = (value: string) => column.isAlteredByParse?.(value) ?? `${column.parse?.(value)}::text IS NULL`;
  const reason = quoteString(`a column of type ${column.workType} would alter it`);
  const body = `DECLARE r record; BEGIN
      INSERT INTO pg_temp.lading_unreadable SELECT ${LINE}, ${text}, ${reason} FROM ${table} WHERE ${text} IS NOT NULL AND ${isAltered(text)};
    EXCEPTION WHEN OTHERS THEN
      FOR r IN SELECT ${LINE} AS line, ${text} AS value FROM ${table} WHERE ${text} IS NOT NULL LOOP BEGIN
        IF ${isAltered('r.value')} THEN INSERT INTO pg_temp.lading_unreadable VALUES (r.line, r.value, ${reason}); END IF;
      EXCEPTION WHEN OTHERS THEN
        INSERT INTO pg_temp.lading_unreadable VALUES (r.line, r.value, SQLERRM);
      END; END LOOP;
    END`;
  await session.run(
    `CREATE TEMPORARY TABLE lading_unreadable (line integer, value text, reason text); DO ${quoteString(body)}`,
  );
  await session.each('SELECT * FROM pg_temp.lading_unreadable', onRow);
  await session.run('DROP TABLE pg_temp.lading_unreadable');
}
