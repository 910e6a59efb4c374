import type { Problem } from '../problems.js';
import type { Input } from '../sources/input.js';
import type { PartWriter } from '../targets/journal.js';
import type { Connection } from '../workspace/workspace.js';
import { addressOf, withoutSecrets } from './address.js';
import type { RunFolder } from './folder.js';
import { GrowingJournal } from './growing.js';
import type { History } from './history.js';
import { failureLine } from './outcomes.js';
import { thisProcess, thisUser } from './owner.js';
import type { RunDetails, RunRecord } from './record.js';
import { push } from './storage.js';

/** Writes one run into the history as it goes. */
export class Recording {
  /** For a service, in place of the folder. */
  readonly growing: GrowingJournal;
  #failures: PartWriter;
  readonly #lines: PartWriter;
  #stretch: [first: number, last: number] | undefined;
  #stored: Promise<string | undefined> | undefined;
  #items: PartWriter | undefined;
  #reading: (() => object) | undefined;
  #isRead = false;
  #sealed = false;

  private constructor(
    readonly history: History,
    readonly id: string,
    readonly folder: RunFolder,
    /** A retry has none to store. */
    private input: Input | undefined,
    readonly knownHash: string | undefined,
  ) {
    this.growing = new GrowingJournal(folder);
    this.#failures = folder.open('failures');
    this.#lines = folder.open('lines');
  }

  /** Stores the file, once, and gives its hash. It is best begun when the database has work to get on with. */
  store(): Promise<string | undefined> {
    this.#stored ??= this.input ? this.folder.store(this.input) : Promise.resolve(this.knownHash);
    // It is awaited before the commit. Until then, a failure must not count as unhandled.
    this.#stored.catch(() => {});
    return this.#stored;
  }

  static async begin(
    history: History,
    { run: id, parent }: Pick<RunRecord, 'run' | 'parent'>,
    input: Input | undefined,
    retried: RunRecord | undefined,
  ): Promise<Recording> {
    const rows = { read: 0, imported: 0, skipped: 0, failed: 0 };
    const started = new Date().toISOString();
    const folder = await history.begin({
      run: id,
      parent,
      status: 'running',
      user: thisUser(),
      owner: thisProcess(),
      started,
      file: input?.name ?? '',
      retryOf: retried?.run,
      rows,
      records: {},
    });
    return new Recording(history, id, folder, retried ? undefined : input, retried?.sha256);
  }

  /** `setup` is what a retry needs, and the template as it was. It must hold no secret. */
  async note(connection: Connection, template: string | undefined, setup: object): Promise<void> {
    const target = addressOf(connection);
    const way =
      target === undefined
        ? undefined
        : { name: connection.name, url: withoutSecrets(connection.url), folder: connection.folder };
    await this.folder.save('setup', setup);
    await this.history.store.change(this.id, () => ({ target, connection: way, template }));
  }

  /** For a run whose file is made only once its template is known. */
  async adopt(input: Input): Promise<void> {
    this.input = input;
    await this.history.store.change(this.id, () => ({ file: input.name }));
  }

  /** `reading` tells how the file was read. It is asked at the end. */
  keep(reading: () => object): void {
    this.#reading = reading;
  }

  /** Takes lines in rising order. Where items are nested, `items` has the line of each. */
  read(lines: number[], items?: number[]): void {
    if (items?.length) {
      this.#items ??= this.folder.open('items');
      this.#items.write(`${items.join('\n')}\n`);
    }
    for (const line of lines) {
      if (this.#stretch?.[1] === line - 1) this.#stretch[1] = line;
      else {
        if (this.#stretch) this.#lines.write(`${this.#stretch.join('\t')}\n`);
        this.#stretch = [line, line];
      }
    }
  }

  fail(problem: Problem, skipped: boolean): void {
    this.#failures.write(failureLine(problem, skipped));
  }

  /** Before a service is sent anything: puts on the disk all that a later process needs to settle the run and retry it. */
  async sending(written: Pick<RunRecord, 'manifest' | 'isRejects'>): Promise<void> {
    await this.#endReading();
    this.#failures.end();
    this.#failures = this.growing.open('failures');
    const sha256 = await this.store();
    await this.history.store.change(this.id, () => ({ ...written, sha256 }));
  }

  async #endReading(): Promise<void> {
    if (this.#isRead) return;
    this.#isRead = true;
    if (this.#stretch) this.#lines.write(`${this.#stretch.join('\t')}\n`);
    this.#lines.end();
    this.#items?.end();
    if (this.#reading) await this.folder.save('reading', this.#reading());
  }

  /** Puts all that the run has to say on the disk, and gives the file's hash. */
  async seal(details: RunDetails): Promise<string | undefined> {
    await this.#endReading();
    if (!this.#sealed) {
      this.#sealed = true;
      this.#failures.end();
    }
    await this.folder.save('details', details);
    return this.store();
  }

  /** Records a run that committed nothing. One whose commit got no answer is left for the history to settle. */
  async stopped(outcome: Partial<RunRecord>, details: RunDetails): Promise<void> {
    const [run] = await this.history.store.find({ id: this.id });
    if (run?.pending) return;
    const [, stored] = await Promise.allSettled([this.seal(details), this.store()]);
    const sha256 = stored.status === 'fulfilled' ? stored.value : undefined;
    await push(this.history.workspace, this.id).catch(() => {});
    await this.history.store.change(this.id, () => ({ ...outcome, sha256 }));
  }
}
