import pg from 'pg';
import { messageOf, systemCodeOf } from '../../../../core/errors.js';
import { at } from '../../../../core/lists.js';
import type { Row, RowSink, Session } from '../../session.js';
import { tokensOf } from '../../syntax/tokens.js';
import { type CellReader, cellReaderFor } from './cells.js';
import { dialect } from './dialect.js';

export const AS_TEXT = { getTypeParser: () => String };

type QuerySession = Pick<Session, 'withSavepoint'> & { client: pg.Client };

export async function readSource(session: QuerySession, sql: string, values: string[], sink: RowSink): Promise<void> {
  const { rows: arrays } = await session.client.query<{ oid: number }>(
    "SELECT oid::int FROM pg_type WHERE typcategory = 'A' AND typname LIKE '\\_%'",
  );
  const cursors: string[] = [];
  let readers: CellReader[] | undefined;
  const sendHeadings = (fields: pg.FieldDef[]) => {
    sink.headings(fields.map(({ name }) => name));
    return fields.map(({ dataTypeID }) =>
      cellReaderFor(
        dataTypeID,
        arrays.some(({ oid }) => oid === dataTypeID),
      ),
    );
  };
  const isCursor = ({ dataTypeID }: pg.FieldDef) => dataTypeID === pg.types.builtins.REFCURSOR;
  const fields = await runWithValues(session, sql, values, (row, rowFields) => {
    // A procedure returns its rows through a cursor.
    if (rowFields.some(isCursor))
      cursors.push(...row.filter((name, i): name is string => name !== null && isCursor(at(rowFields, i))));
    else {
      readers ??= sendHeadings(rowFields);
      sink.row(readers.map((read, i) => (row[i] === null ? null : read(row[i] as string))));
    }
  });
  if (!readers && fields.length > 0 && !fields.some(isCursor)) sendHeadings(fields);
  for (const name of cursors) await readSource(session, `FETCH ALL FROM ${dialect.quote(name)}`, [], sink);
}

export async function runWithValues(
  session: QuerySession,
  sql: string,
  values: Row,
  onRow: (row: Row, fields: pg.FieldDef[]) => void,
): Promise<pg.FieldDef[]> {
  // The extended protocol accepts only one statement, even if our parser split the text wrongly.
  const config = { text: sql, values, queryMode: 'extended' };
  const run = () => streamRows(session.client, config, (row, result) => onRow(row, result?.fields ?? []));
  if (values.length === 0) return run();
  try {
    return await session.withSavepoint(run);
  } catch (error) {
    // The server infers a bound value's type from its context. Where it cannot, as in concat(), cast the value to text.
    const untyped = systemCodeOf(error) === '42P18' && /\$\d+/.exec(messageOf(error))?.[0];
    if (!untyped || sql.includes(`${untyped}::text`)) throw error;
    const typed = tokensOf(sql, dialect.syntax).map((token) => (token === untyped ? `${token}::text` : token));
    return runWithValues(session, typed.join(''), values, onRow);
  }
}

export function streamRows(
  client: pg.Client,
  config: pg.QueryConfig,
  onRow: (row: Row, result?: pg.QueryResultBase) => void,
): Promise<pg.FieldDef[]> {
  const asArrays: pg.QueryArrayConfig = { ...config, rowMode: 'array', types: AS_TEXT };
  return new Promise((resolve, reject) => {
    const query = new pg.Query<Row>(asArrays);
    query
      .on('row', onRow)
      .on('error', reject)
      .on('end', ({ fields }) => resolve(fields));
    client.query(query);
  });
}
