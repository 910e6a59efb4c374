import { read } from 'node:fs';
import { promisify } from 'node:util';

/** An open file. It is only read by position, so that readers do not disturb each other, and is never closed here. */
export interface OpenFile {
  name: string;
  size: number;
  fd: number;
}

const readInto = promisify(read);

/** Gives fewer bytes at the end of the file. */
export async function bytesAt(file: OpenFile, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await readInto(file.fd, Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}
