import type { Connection } from '../config/workspace.js';
import type { Issue } from '../core/errors.js';
import { LadingError } from '../core/errors.js';
import type { Input } from '../sources/input/input.js';
import type { PartWriter } from '../targets/journal.js';
import { addressOf, isTargetOf, withoutSecrets } from './address.js';
import { AppendOnlyJournal } from './files/append-only.js';
import { uploadFolder } from './files/bucket.js';
import type { RunFolder } from './files/run-folder.js';
import { encodeFailure } from './files/stored-issues.js';
import type { History } from './history.js';

import { thisProcess, thisUser } from './owner.js';
import type { RunDetails, RunRecord } from './record.js';
import { recoverRowModeRun } from './recovery/row-mode-runs.js';
import { hasRowLog } from './row-mode/log.js';

/** Writes one run into the history as it goes. */
export class Recording {
  /** For a service, in place of the folder. */
  readonly appendOnlyJournal: AppendOnlyJournal;
  #failures: PartWriter;
  readonly #lines: PartWriter;
  #stretch: [first: number, last: number] | undefined;
  #stored: Promise<string | undefined> | undefined;
  #items: PartWriter | undefined;
  #labels: PartWriter | undefined;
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
    /** For a run in rows mode that goes on where it died: its entry then. Its listings are on the disk already. */
    readonly resumed?: RunRecord,
  ) {
    this.appendOnlyJournal = new AppendOnlyJournal(folder);
    this.#failures = folder.open('failures');
    this.#lines = folder.open('lines');
  }

  /** Stores the file, once, and gives its hash. It is best begun when the database has work to get on with. */
  storeFile(): Promise<string | undefined> {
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

  /** Gives nothing unless the run of that id was interrupted in rows mode. */
  static async resume(history: History, id: string): Promise<Recording | undefined> {
    const [run] = await history.store.find({ id });
    if (run?.status !== 'interrupted' || run.mode !== 'rows' || !run.manifest) return undefined;
    const folder = history.requireFolder(run);
    if (!hasRowLog(folder))
      throw new LadingError(
        `The log of run ${id} is not in this workspace, so there is no telling which rows it ran. Resume it where it ran`,
      );
    if ((await history.store.find({ retryOf: id, target: run.target, limit: 1 })).length > 0)
      throw new LadingError(`Run ${id} has been retried since it was interrupted. Finish it with: lading retry ${id}`);
    await history.store.change(id, ({ status }) => {
      if (status === 'interrupted') return { status: 'running', owner: thisProcess() };
      throw new LadingError(`Run ${id} is ${status}, so it cannot start again`);
    });
    history.store.fence(id, thisProcess());
    return new Recording(history, id, folder, undefined, run.sha256, run);
  }

  /** `setup` is what a retry needs, and the template as it was. It must hold no secret. */
  async saveSetup(connection: Connection, template: string | undefined, setup: object): Promise<void> {
    const target = addressOf(connection);
    if (this.resumed && !isTargetOf(connection, this.resumed))
      throw new LadingError(`The run wrote to ${this.resumed.target}, and its connection now leads elsewhere`);
    const way =
      target === undefined
        ? undefined
        : { name: connection.name, url: withoutSecrets(connection.url), folder: connection.folder };
    await this.folder.save('setup', setup);
    await this.history.store.change(this.id, () => ({ target, connection: way, template }));
  }

  /** For a run whose file is made only once its template is known. */
  async setInput(input: Input): Promise<void> {
    this.input = input;
    await this.history.store.change(this.id, () => ({ file: input.name }));
  }

  /** `reading` tells how the file was read. It is asked at the end. */
  setReadingInfo(reading: () => object): void {
    this.#reading = reading;
  }

  /** Takes lines in rising order. Where items are nested, `items` has the line of each. */
  addLines(lines: number[], items?: number[]): void {
    if (this.resumed) return;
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

  /** Takes a line of the listing. */
  addLabels(text: string): void {
    if (this.resumed) return;
    this.#labels ??= this.folder.open('labels');
    this.#labels.write(text);
  }

  addFailure(problem: Issue, skipped: boolean): void {
    if (!this.resumed) this.#failures.write(encodeFailure(problem, skipped));
  }

  /** Before the first write that nothing will take back: puts on the disk all that a later process needs to settle the run and retry it. */
  async beginIrreversibleWrites(written: Pick<RunRecord, 'manifest' | 'isRejects'>): Promise<void> {
    if (this.resumed) return;
    await this.#endReading();
    this.#failures.end();
    this.#failures = this.appendOnlyJournal.open('failures');
    const sha256 = await this.storeFile();
    await this.history.store.change(this.id, () => ({ ...written, sha256 }));
  }

  async #endReading(): Promise<void> {
    if (this.#isRead) return;
    this.#isRead = true;
    if (this.#stretch) this.#lines.write(`${this.#stretch.join('\t')}\n`);
    this.#lines.end();
    this.#items?.end();
    this.#labels?.end();
    if (this.#reading) await this.folder.save('reading', this.#reading());
  }

  /** Puts all that the run has to say on the disk, and gives the file's hash. */
  async finishFiles(details: RunDetails): Promise<string | undefined> {
    await this.#endReading();
    if (!this.#sealed) {
      this.#sealed = true;
      this.#failures.end();
    }
    await this.folder.save('details', details);
    return this.storeFile();
  }

  /** Records a run that committed nothing. One whose commit got no answer is left for the history to settle. */
  async recordStop(outcome: Partial<RunRecord>, details: RunDetails): Promise<void> {
    const [run] = await this.history.store.find({ id: this.id });
    if (run?.pending) return;
    if (this.resumed) return this.#closeResumed(this.resumed, outcome, details);
    const [, stored] = await Promise.allSettled([this.finishFiles(details), this.storeFile()]);
    const sha256 = stored.status === 'fulfilled' ? stored.value : undefined;
    await uploadFolder(this.history.workspace, this.id).catch(() => {});
    await this.history.store.change(this.id, () => ({ ...outcome, sha256 }));
  }

  /** One that did not get as far as its rows is as it was. */
  async #closeResumed(run: RunRecord, outcome: Partial<RunRecord>, details: RunDetails): Promise<void> {
    let ending: Partial<RunRecord> = { status: 'interrupted' };
    if (outcome.manifest) {
      const now = { ...run, ...outcome, started: new Date().toISOString() };
      ending = { ...outcome, ...(await recoverRowModeRun(now, this.folder, async () => undefined)) };
      await this.folder.save('details', details);
    }
    await this.history.store.change(this.id, () => ending);
  }
}
