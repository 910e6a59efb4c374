import type { Connection, FieldPacket, Query } from 'mysql2';
import { asText, type Row } from '../../session.js';

/** Returns whether the query had a result. */
export async function streamText(
  connection: Connection,
  query: Query,
  onRow: (row: Row, names: string[]) => void,
): Promise<boolean> {
  let names: string[] | undefined;
  const onFields = (fields: FieldPacket[]) => {
    names = fields.map(({ name }) => name);
  };
  await streamRows(connection, query, onFields, (row) => onRow(row.map(asText), names ?? []));
  return names !== undefined;
}

export function streamRows(
  connection: Connection,
  query: Query,
  onFields: (fields: FieldPacket[]) => void,
  onRow: (row: unknown[]) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    // The driver does not report a lost connection to a query that has no callback.
    connection.once('error', reject);
    query
      .on('fields', (fields?: FieldPacket[]) => fields && onFields(fields))
      .on('result', (row) => Array.isArray(row) && onRow(row))
      .on('error', reject)
      .on('end', () => {
        connection.off('error', reject);
        resolve();
      });
  });
}
