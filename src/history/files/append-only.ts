// Lists that must be complete on disk after each call to a service, because the call cannot be rolled back.
import { appendFileSync, createReadStream, existsSync, renameSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { constants, createGunzip, gzipSync } from 'node:zlib';
import { messageOf, TransientError } from '../../core/errors.js';
import { type Cells, decodeCells, type Journal, type PartWriter } from '../../targets/journal.js';
import type { ListName, RunFolder } from './run-folder.js';

const MAX_BUFFERED = 1 << 20;

/** Appends a gzip member at each flush. `end` throws any earlier write error, and may be called many times. */
class Appender implements PartWriter {
  #text = '';
  #failure: unknown;

  constructor(readonly path: string) {}

  write(chunk: Buffer | string): void {
    this.#text += chunk;
    if (this.#text.length >= MAX_BUFFERED) this.#append();
  }

  end(): void {
    if (this.#text !== '') this.#append();
    if (this.#failure === undefined) return;
    throw new TransientError(
      'history_unavailable',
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

  /** Appends to the list if it exists. */
  open(list: ListName): PartWriter {
    const appender = new Appender(this.folder.listPath(list));
    this.#appenders.push(appender);
    return appender;
  }

  flush(): void {
    for (const appender of this.#appenders) appender.end();
  }
}

/** For a run that died: keeps a list's complete lines, drops a partial last one, and appends `extraLines`. */
export async function repairList(
  folder: RunFolder,
  list: ListName,
  onRow?: (row: Cells) => void,
  extraLines: AsyncIterable<string> | string[] = [],
): Promise<void> {
  const path = folder.listPath(list);
  // The temporary name is unique, because another process may do the same repair, with the same result.
  const repaired = new Appender(`${path}.${crypto.randomUUID()}`);
  if (existsSync(path)) {
    const unzipped = pipeline(createReadStream(path), createGunzip({ finishFlush: constants.Z_SYNC_FLUSH }), () => {});
    let rest = '';
    for await (const text of unzipped.setEncoding('utf8')) {
      rest += text;
      const completeLines = rest.slice(0, rest.lastIndexOf('\n') + 1);
      for (const line of completeLines.split('\n').slice(0, -1)) onRow?.(decodeCells(line));
      repaired.write(completeLines);
      rest = rest.slice(completeLines.length);
    }
  }
  for await (const text of extraLines) repaired.write(text);
  repaired.end();
  if (existsSync(repaired.path)) renameSync(repaired.path, path);
}
