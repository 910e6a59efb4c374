// Listings that must be whole on the disk after each call to a service, since nothing takes that call back.
import { appendFileSync, createReadStream, existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { constants, createGunzip, gzipSync } from 'node:zlib';
import { messageOf, TransientError } from '../../core/errors.js';
import { type Cells, decodeCells, type Journal, type PartWriter } from '../../targets/journal.js';
import type { ListName, RunFolder } from './run-folder.js';

const MOST_HELD = 1 << 20;

const pathOf = (folder: RunFolder, listing: ListName) => join(folder.path, `${listing}.tsv.gz`);

/** Adds a gzip member for each stretch. A failure is kept for `end`, which can be called again and again. */
class Appender implements PartWriter {
  #text = '';
  #failure: unknown;

  constructor(readonly path: string) {}

  write(chunk: Buffer | string): void {
    this.#text += chunk;
    if (this.#text.length >= MOST_HELD) this.#append();
  }

  end(): void {
    if (this.#text !== '') this.#append();
    if (this.#failure === undefined) return;
    throw new TransientError(
      `Cannot write the history's file ${this.path}: ${messageOf(this.#failure)}. Free some space there`,
    );
  }

  #append(): void {
    try {
      if (this.#failure === undefined)
        appendFileSync(this.path, gzipSync(this.#text, { level: 1 }), { mode: 0o600, flush: true });
    } catch (error) {
      this.#failure = error;
    }
    this.#text = '';
  }
}

export class AppendOnlyJournal implements Journal {
  readonly #appenders: Appender[] = [];

  constructor(readonly folder: RunFolder) {}

  /** Goes on from what the listing has. */
  open(listing: ListName): PartWriter {
    const appender = new Appender(pathOf(this.folder, listing));
    this.#appenders.push(appender);
    return appender;
  }

  flush(): void {
    for (const appender of this.#appenders) appender.end();
  }
}

/** For a run that died: reads a listing as far as it is whole, and writes that back with `more` after it. */
export async function repairList(
  folder: RunFolder,
  listing: ListName,
  onRow?: (row: Cells) => void,
  more: AsyncIterable<string> | string[] = [],
): Promise<void> {
  const path = pathOf(folder, listing);
  // Another process may be at the same work, and comes to the same end.
  const mended = new Appender(`${path}.${crypto.randomUUID()}`);
  if (existsSync(path)) {
    const unzipped = pipeline(createReadStream(path), createGunzip({ finishFlush: constants.Z_SYNC_FLUSH }), () => {});
    let rest = '';
    for await (const text of unzipped.setEncoding('utf8')) {
      rest += text;
      const whole = rest.slice(0, rest.lastIndexOf('\n') + 1);
      for (const line of whole.split('\n').slice(0, -1)) onRow?.(decodeCells(line));
      mended.write(whole);
      rest = rest.slice(whole.length);
    }
  }
  for await (const text of more) mended.write(text);
  mended.end();
  if (existsSync(mended.path)) renameSync(mended.path, path);
}
