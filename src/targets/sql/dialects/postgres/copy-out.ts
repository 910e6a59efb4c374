import pg from 'pg';

const [COPY_DATA, COPY_DONE, ERROR] = Buffer.from('dcE');
/** A message starts with a letter and its length. The length counts itself. */
const HEADER = 5;

type Listener = (chunk: Buffer) => void;

/**
 * Gives a listener for the server's bytes. It passes on the rows without their headers, drops notices, and hands the
 * message that ends the rows, with all that follows, to `onRest`.
 */
export function copyDataListener(onRows: Listener, onRest: Listener): Listener {
  let header: Buffer = Buffer.alloc(0);
  let left = 0;
  let isRow = false;
  return (chunk) => {
    const bytes = header.length > 0 ? Buffer.concat([header, chunk]) : chunk;
    let place = 0;
    let end = 0;
    let isOver = false;
    while (place < bytes.length) {
      if (left === 0) {
        isOver = bytes[place] === COPY_DONE || bytes[place] === ERROR;
        if (isOver || place + HEADER > bytes.length) break;
        isRow = bytes[place] === COPY_DATA;
        left = bytes.readInt32BE(place + 1) - 4;
        place += HEADER;
      }
      const length = Math.min(left, bytes.length - place);
      if (isRow) {
        bytes.copyWithin(end, place, place + length);
        end += length;
      }
      place += length;
      left -= length;
    }
    header = bytes.subarray(place);
    onRows(bytes.subarray(0, end));
    if (isOver) onRest(header);
  };
}

/** The server sends a message for each row, and the driver would make several objects of each. So it is stepped around. */
export async function copyOut(client: pg.Client, sql: string, onChunk: Listener): Promise<number> {
  let failure: unknown;
  // The rows are read to their end whatever happens, or the connection could take no other statement.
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
    const own = copyDataListener(onRows, (rest) => {
      stream.on('data', parse).off('data', own);
      parse(rest);
    });
    stream.on('data', own).off('data', parse);
    return send(connection);
  };
  const { rowCount } = await new Promise<pg.QueryResultBase>((done, fail) => {
    client.query(query.on('error', fail).on('end', done));
  });
  if (failure !== undefined) throw failure;
  return rowCount ?? 0;
}
