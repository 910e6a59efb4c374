import { Readable } from 'node:stream';
import type { Connection, ResultSetHeader } from 'mysql2/promise';
import { LadingError } from '../../../../core/errors.js';
import { within } from '../../connection/heartbeat.js';
import type { LoadBatches, WorkColumn } from '../../session.js';
import { blocksOf, sendPipelined } from '../../stage/blocks.js';
import { namesOf } from '../../stage/layout.js';
import { tabSeparated } from '../../stage/tsv.js';
import { quoteString } from './dialect.js';

/** The maximum size of a packet, and roughly of an INSERT statement. */
const BLOCK_BYTES = 1 << 20;

const isBinary = ({ like }: WorkColumn) =>
  typeof like !== 'string' && (like.type.kind === 'binary' || like.workType === 'geometry');

async function* packets(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const bytes of chunks)
    for (let start = 0; start < bytes.length; start += BLOCK_BYTES) yield bytes.subarray(start, start + BLOCK_BYTES);
}

/** Groups the chunks. A group ends when no chunk arrives for `pause` milliseconds. */
async function* splitAtPauses(chunks: AsyncGenerator<Buffer>, pause: number): AsyncGenerator<AsyncGenerator<Buffer>> {
  let next = chunks.next();
  async function* group(): AsyncGenerator<Buffer> {
    for (let step = await within(pause, next); step && !step.done; step = await within(pause, next)) {
      yield step.value;
      next = chunks.next();
    }
  }
  try {
    while (!(await next).done) yield group();
  } finally {
    chunks.return(undefined).catch(() => {});
  }
}

/** The server closes a connection that is idle during a load, so a pause of `pause` milliseconds ends the statement. */
export async function loadData(
  connection: Connection,
  table: string,
  columns: WorkColumn[],
  batches: LoadBatches,
  pause: number,
): Promise<void> {
  const targets = columns.map((column) => (isBinary(column) ? `@${column.name}` : column.name));
  const unhex = columns.filter(isBinary).map(({ name }) => `${name} = UNHEX(SUBSTRING(@${name}, 3))`);
  const sql = `LOAD DATA LOCAL INFILE 'rows' INTO TABLE ${table} CHARACTER SET utf8mb4 (${targets.join(', ')})
    ${unhex.length > 0 ? `SET ${unhex.join(', ')}` : ''}`;
  // Use as few statements as possible, because the server skips ids between them.
  for await (const chunks of splitAtPauses(tabSeparated(batches), pause)) await loadChunks(connection, sql, chunks);
}

async function loadChunks(connection: Connection, sql: string, chunks: AsyncIterable<Buffer>): Promise<void> {
  const rows = Readable.from(packets(chunks));
  const [result] = await connection
    .query<ResultSetHeader>({ sql, infileStreamFactory: () => rows })
    .finally(() => rows.destroy());
  // LOAD DATA LOCAL alters a value that does not fit, with only a warning. Values were validated, so this is a safety
  // net.
  if (result.warningStatus === 0) return;
  const [warnings] = await connection.query('SHOW WARNINGS LIMIT 1');
  throw new LadingError(
    'target_error',
    `MySQL would have altered a value, so nothing was written: ${(warnings as string[][])[0]?.[2]}`,
  );
}

async function* tuples(columns: WorkColumn[], batches: LoadBatches): AsyncGenerator<string> {
  const binary = columns.map(isBinary);
  for await (const { count, columns: lists } of batches) {
    for (let row = 0; row < count; row++) {
      const values = lists.map((list, c) => {
        const value = list[row] ?? null;
        if (typeof value !== 'string') return value ?? 'NULL';
        return binary[c] ? `x'${value.slice(2)}'` : quoteString(value);
      });
      yield `(${values.join()})`;
    }
  }
}

/** For a server with `local_infile` off, as MySQL 8 is by default. */
export function insertRows(
  connection: Connection,
  table: string,
  columns: WorkColumn[],
  batches: LoadBatches,
): Promise<void> {
  const blocks = blocksOf(tuples(columns, batches), BLOCK_BYTES, ({ length }) => length);
  return sendPipelined(blocks, async (block) => {
    await connection.query(`INSERT INTO ${table} (${namesOf(columns)}) VALUES ${block.join()}`);
  });
}
