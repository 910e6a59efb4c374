import pg from 'pg';

const [COPY_DATA, COPY_DONE, ERROR] = Buffer.from('dcE');
/** A message starts with a letter and its length. The length counts itself. */
const HEADER = 5;

type Listener = (chunk: Buffer) => void;

/**
 * Returns a listener for the server's bytes. It passes rows to `onRows` without their headers, drops notices, and
 * passes the message that ends the rows, and all that follows, to `onRest`.
 */
export function copyDataListener(onRows: Listener, onRest: Listener): Listener {
  let header: Buffer = Buffer.alloc(0);
  let bytesLeft = 0;
  let isRow = false;
  return (chunk) => {
    const bytes = header.length > 0 ? Buffer.concat([header, chunk]) : chunk;
    let position = 0;
    let end = 0;
    let isFinished = false;
    while (position < bytes.length) {
      if (bytesLeft === 0) {
        isFinished = bytes[position] === COPY_DONE || bytes[position] === ERROR;
        if (isFinished || position + HEADER > bytes.length) break;
        isRow = bytes[position] === COPY_DATA;
        bytesLeft = bytes.readInt32BE(position + 1) - 4;
        position += HEADER;
      }
      const length = Math.min(bytesLeft, bytes.length - position);
      if (isRow) {
        bytes.copyWithin(end, position, position + length);
        end += length;
      }
      position += length;
      bytesLeft -= length;
    }
    header = bytes.subarray(position);
    onRows(bytes.subarray(0, end));
    if (isFinished) onRest(header);
  };
}

/** Bypasses the driver's parser, which would allocate several objects for each row's message. */
export async function copyOut(client: pg.Client, sql: string, onChunk: Listener): Promise<number> {
  let failure: unknown;
  // Read the rows to their end even after an error, or the connection could run no other statement.
  const onRows = (rows: Buffer) => {
    try {
      if (failure === undefined) onChunk(rows);
    } catch (error) {
      failure = error;
    }
  };
  const query = new pg.Query(`COPY (${sql}) TO STDOUT`);
  const send = query.submit.bind(query);
  query.submit = (connection) => {
    const { stream } = connection;
    const [parse] = stream.listeners('data') as [Listener];
    const listener = copyDataListener(onRows, (rest) => {
      stream.on('data', parse).off('data', listener);
      parse(rest);
    });
    stream.on('data', listener).off('data', parse);
    return send(connection);
  };
  const { rowCount } = await new Promise<pg.QueryResultBase>((resolve, reject) => {
    client.query(query.on('error', reject).on('end', resolve));
  });
  if (failure !== undefined) throw failure;
  return rowCount ?? 0;
}
