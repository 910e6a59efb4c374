// Streams a result as tab-separated text. Most values arrive as that text already, so their bytes are only copied.
import mysql, { type Connection, type FieldPacket, type Query } from 'mysql2';
import { escapeCell } from '../../../journal.js';
import { RowChunker } from '../../journal/dump.js';
import { asText } from '../../session.js';
import { streamRows } from './queries.js';

const CHUNK_BYTES = 1 << 16;
const [TAB, LF, BACKSLASH, N] = [9, 10, 92, 78];
const ZEROFILL_FLAG = 64;

const {
  TINY,
  SHORT,
  INT24,
  LONG,
  LONGLONG,
  NEWDECIMAL,
  DATE,
  DATETIME,
  TIMESTAMP,
  TIME,
  JSON: JSON_TYPE,
} = mysql.Types;
const TEXT_TYPES = [TINY, SHORT, INT24, LONG, LONGLONG, NEWDECIMAL, DATE, DATETIME, TIMESTAMP, TIME, JSON_TYPE];

/** For each byte that must be escaped, the one that follows the backslash. */
const ESCAPED = Uint8Array.from({ length: 256 }, (_, byte) => escapeCell(String.fromCharCode(byte)).charCodeAt(1));

/** The driver's packet. A row has each value's length, and then its bytes. */
interface Packet {
  buffer: Buffer;
  offset: number;
  end: number;
  isEOF(): boolean;
  readLengthCodedNumber(): number | null;
}

/** Handles one packet of a result, and returns the handler of the next. */
type PacketHandler = (packet: Packet, connection: Connection) => PacketHandler | null;

/** Whether the server's bytes are what `asText` makes of the driver's value. Those of a float or a blob are not. */
const isSentAsText = ({ columnType = -1, encoding, flags }: FieldPacket) =>
  TEXT_TYPES.includes(columnType) ? (Number(flags) & ZEROFILL_FLAG) === 0 : encoding === 'utf8';

/** Collects row packets into chunks of tab-separated text. */
class PacketChunker {
  count = 0;
  #bytes = Buffer.allocUnsafe(1024);
  #size = 0;

  constructor(readonly onChunk: (chunk: Buffer) => void) {}

  add(packet: Packet): void {
    const { buffer } = packet;
    // A null is one byte, and takes three.
    const most = this.#size + 3 * (packet.end - packet.offset);
    if (most > this.#bytes.length)
      this.#bytes = Buffer.concat([this.#bytes.subarray(0, this.#size)], most + CHUNK_BYTES);
    const bytes = this.#bytes;
    let size = this.#size;
    while (packet.offset < packet.end) {
      const length = packet.readLengthCodedNumber();
      if (length === null) {
        bytes[size++] = BACKSLASH;
        bytes[size++] = N;
      } else {
        const end = packet.offset + length;
        for (let i = packet.offset; i < end; i++) {
          const byte = buffer[i] as number;
          const escaped = ESCAPED[byte];
          if (escaped) bytes[size++] = BACKSLASH;
          bytes[size++] = escaped || byte;
        }
        packet.offset = end;
      }
      bytes[size++] = TAB;
    }
    bytes[size - 1] = LF;
    this.count++;
    this.#size = size;
    if (size >= CHUNK_BYTES) this.flush();
  }

  flush(): void {
    const chunk = this.#bytes.subarray(0, this.#size);
    this.#size = 0;
    this.onChunk(chunk);
  }
}

/** Replaces the driver's handler of rows, which its types omit. A driver that does not call it still emits the rows. */
function takeRowPackets(query: Query, chunker: PacketChunker): void {
  const command = query as Query & { row: PacketHandler };
  const endRows = command.row.bind(command);
  command.row = (packet, connection) => {
    if (packet.isEOF()) return endRows(packet, connection);
    chunker.add(packet);
    return command.row;
  };
}

/** Implements `Session.dump`. */
export async function dump(connection: Connection, sql: string, onChunk: (chunk: Buffer) => void): Promise<number> {
  const [packets, rows] = [new PacketChunker(onChunk), new RowChunker(onChunk)];
  const query = connection.query(sql);
  await streamRows(
    connection,
    query,
    (fields) => fields.every(isSentAsText) && takeRowPackets(query, packets),
    (row) => rows.add(row.map(asText)),
  );
  const used = packets.count > 0 ? packets : rows;
  used.flush();
  return used.count;
}
