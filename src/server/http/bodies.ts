// A request's body. It is counted as it comes, and a file goes straight to the disk.
import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Busboy, type BusboyHeaders } from '@fastify/busboy';
import { bytesOf } from '../../config/schemas/server.js';
import { messageOf, systemCodeOf } from '../../core/errors.js';
import { quoted } from '../../core/wording.js';
import { HttpError } from './errors.js';

/** Of a body that is not a file. */
const MAX_TEXT_BODY = '1MB';
const IDLE_TIMEOUT = 60_000;
const MAX_NAME_BYTES = 200;
const EXTENSIONS: [type: RegExp, extension: string][] = [
  [/json/, 'json'],
  [/spreadsheetml/, 'xlsx'],
  [/[/+]xml/, 'xml'],
];

export type Form = Map<string, string>;

export interface Upload {
  /** It `isBare` if the client gave it no name. */
  file?: { path: string; size: number; sha256: string; isUnnamed: boolean };
  form: Form;
}

const typeOf = ({ headers }: IncomingMessage) => headers['content-type']?.split(';')[0]?.trim().toLowerCase() ?? '';
export const isForm = (request: IncomingMessage) => typeOf(request) === 'application/x-www-form-urlencoded';

/** Throws at once if the request says that it is too large, and otherwise when it proves so. */
function chunksOf(request: IncomingMessage, limit: string, remedy: string): AsyncGenerator<Buffer> {
  const tooLarge = new HttpError(413, `The body is larger than the limit of ${limit}. ${remedy}`);
  if (Number(request.headers['content-length']) > bytesOf(limit)) throw tooLarge;
  if ((request.headers['content-encoding'] ?? 'identity') !== 'identity')
    throw new HttpError(415, 'A body cannot have a Content-Encoding. To send a file packed, end its name with .gz');
  return (async function* () {
    const silence = setTimeout(() => request.destroy(), IDLE_TIMEOUT);
    let size = 0;
    try {
      // The connection has to outlast a refusal, to carry it.
      for await (const chunk of request.iterator({ destroyOnReturn: false })) {
        size += chunk.length;
        if (size > bytesOf(limit)) throw tooLarge;
        silence.refresh();
        yield chunk;
      }
    } catch (error) {
      if (error instanceof HttpError || request.complete) throw error;
    } finally {
      clearTimeout(silence);
    }
    if (!request.complete) throw new HttpError(400, 'The body was cut short. Send it again');
  })();
}

function decoded(bytes: Buffer): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new HttpError(400, 'The body is not valid UTF-8. Send it in that encoding');
  }
}

export async function readText(request: IncomingMessage): Promise<string> {
  return decoded(await buffer(chunksOf(request, MAX_TEXT_BODY, 'Only a file can be larger')));
}

/** A form cannot start with a bracket, and curl calls JSON a form unless it is told otherwise. */
export const isJson = (text: string) => /^\s*[{[]/.test(text);

function addField(form: Form, name: string, value: string): void {
  if (form.has(name)) throw new HttpError(400, `The form has ${quoted(name)} twice. Send each field once`);
  if (`${name}${value}`.includes('\ufffd'))
    throw new HttpError(400, `The field ${quoted(name)} is not valid UTF-8. Send it in that encoding`);
  form.set(name, value);
}

export function parseForm(text: string): Form {
  // It is the type that curl gives any body. Read as a form, a file would be one row of nonsense.
  if (/[\r\n]/.test(text.trimEnd()))
    throw new HttpError(
      400,
      'The body is said to be a form, and has several lines. For a file, add filename=NAME to the query',
    );
  const form: Form = new Map();
  for (const [name, value] of new URLSearchParams(text.trimEnd())) addField(form, name, value);
  return form;
}

/** A client's name for a file is only ever its last part. The end is kept, since that tells the format. */
export function safeFileName(given: string): string {
  const chars = [...given.replace(/^.*[\\/]/s, '').replace(/[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu, '')].slice(
    -MAX_NAME_BYTES,
  );
  while (Buffer.byteLength(chars.join('')) > MAX_NAME_BYTES) chars.shift();
  return /^\.*$/.test(chars.join('')) ? 'upload' : chars.join('');
}

async function saveFile(
  content: AsyncIterable<Buffer> | Buffer[],
  folder: string,
  name: string | undefined,
  type: string,
): Promise<Upload['file']> {
  const extension = EXTENSIONS.find(([pattern]) => pattern.test(type))?.[1] ?? 'csv';
  const path = join(folder, safeFileName(name || `upload.${extension}`));
  const hash = createHash('sha256');
  const file = createWriteStream(path, { mode: 0o600 });
  async function* hashed() {
    for await (const chunk of content) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(hashed(), file).catch((error: unknown) => {
    throw systemCodeOf(error) === 'ENOSPC'
      ? new HttpError(507, "There is no room for the file on the server's disk. Free some")
      : error;
  });
  return { path, size: file.bytesWritten, sha256: hash.digest('hex'), isUnnamed: !name };
}

async function readMultipart(
  request: IncomingMessage,
  chunks: AsyncIterable<Buffer>,
  folder: string,
  name: string | undefined,
): Promise<Upload> {
  const form: Form = new Map();
  let room = bytesOf(MAX_TEXT_BODY);
  let kept: Promise<Upload['file']> | undefined;
  let content: { destroy(): void } | undefined;
  const limits = { fieldSize: room, files: 1, parts: 2000 };
  try {
    const parser = new Busboy({ headers: request.headers as BusboyHeaders, limits });
    const fail = (error: unknown) => parser.destroy(error as Error);
    parser.on('filesLimit', () => fail(new HttpError(400, 'The body has several files. Send one in each request')));
    parser.on('partsLimit', () =>
      fail(new HttpError(413, `The form has more than ${limits.parts} fields. Send a file`)),
    );
    parser.on('field', (field, value, _, isCut) => {
      try {
        room -= field.length + value.length;
        if (isCut || room < 0)
          throw new HttpError(413, `The form's fields are larger than the limit of ${MAX_TEXT_BODY}. Send a file`);
        addField(form, field, value);
      } catch (error) {
        fail(error);
      }
    });
    parser.on('file', (_, stream, filename, __, type) => {
      content = stream.on('error', fail);
      kept = saveFile(stream, folder, name ?? filename, type);
      kept.catch(fail);
    });
    await pipeline(chunks, parser);
    return { file: await kept, form };
  } catch (error) {
    content?.destroy();
    await kept?.catch(() => {});
    throw error instanceof HttpError
      ? error
      : new HttpError(400, `The multipart body is malformed: ${messageOf(error)}`);
  }
}

/** `name` is the query's for the file. With one, the body is a file whatever its type, unless it is multipart. */
export async function readUpload(
  request: IncomingMessage,
  folder: string,
  name: string | undefined,
  limit: string,
): Promise<Upload> {
  if (isForm(request) && !name) {
    const text = await readText(request);
    if (!isJson(text)) return { form: parseForm(text) };
    return { file: await saveFile([Buffer.from(text)], folder, name, 'json'), form: new Map() };
  }
  const chunks = chunksOf(request, limit, 'Pack it as .gz, split it, or have "maxUpload" raised');
  if (typeOf(request) === 'multipart/form-data') return readMultipart(request, chunks, folder, name);
  return { file: await saveFile(chunks, folder, name, typeOf(request)), form: new Map() };
}
