import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { InvalidFileError, messageOf, systemCodeOf } from '../../core/errors.js';
import { Input, MAX_BYTES } from './input.js';

/** Data shrinks to a tenth or so, and only a run of one byte to a thousandth. */
const MAX_RATIO = 300;
const ANY_RATIO_BELOW = 256 * 2 ** 20;

export const decompressedName = (name: string) => name.replace(/\.gz$/i, '');

async function* gunzipChunks(input: Input): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: 1 << 18 });
  let size = 0;
  try {
    for await (const chunk of pipeline(input.chunks(), gunzip, () => {})) {
      size += chunk.length;
      if (size > MAX_BYTES || size > Math.max(ANY_RATIO_BELOW, gunzip.bytesWritten * MAX_RATIO)) {
        const limit = size > MAX_BYTES ? `${MAX_BYTES / 2 ** 30} GiB` : `${MAX_RATIO} times its size`;
        throw new InvalidFileError(
          `${input.name} unpacks to more than the limit of ${limit}. If it is sound, unpack it first`,
        );
      }
      yield chunk;
    }
  } catch (error) {
    if (!systemCodeOf(error).startsWith('Z_')) throw error;
    throw new InvalidFileError(`${input.name} is damaged or cut short (${messageOf(error)}). Ask for it again`);
  }
}

/** The file as it was before gzip, if it went through that. */
export async function decompress(input: Input, signal?: AbortSignal): Promise<Input> {
  if ((await input.firstBytes(2)) !== '\x1f\x8b') return input;
  return input.cached('unpacked', () => Input.fromStream(decompressedName(input.name), gunzipChunks(input), signal));
}
