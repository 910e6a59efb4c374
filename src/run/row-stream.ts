// A file's rows on their way to a merge.

import { type Issue, LadingError } from '../core/errors.js';
import type { LineSet } from '../core/line-set.js';
import { at } from '../core/lists.js';
import type { Recording } from '../history/recording.js';
import type { BoundTemplate } from '../mapping/bind/bound-template.js';
import type { Geocoder } from '../mapping/geocoding/geocoder.js';
import { Lookahead } from '../mapping/rows/lookahead.js';
import type { Mapper } from '../mapping/rows/mapper.js';
import type { Values } from '../methods/plugins/types.js';
import type { RowActions } from '../methods/row-actions.js';
import { RowView } from '../methods/row-view.js';
import { filterRows, limitRows, linesOf } from '../sources/batches.js';
import type { RowBatch, Source } from '../sources/source.js';
import { type Items, NumberedItems, WHOLE_ROWS } from '../targets/items.js';
import type { MergeJob, RawRows, RecordBatch, RowFailure } from '../targets/target.js';
import type { Progress } from './options.js';
import type { ProgressReporter } from './progress.js';
import type { RejectsImport } from './rejects/rejects-import.js';
import type { RowCounter } from './row-counter.js';
import { type PendingRow, PendingRows } from './row-mode/pending-rows.js';

export interface RowStreamOptions {
  counter: RowCounter;
  recording: Recording | undefined;
  limit: number | undefined;
  /** For a retry or a share: the only lines that it reads. */
  lines: Pick<Set<number>, 'has'> | undefined;
  /** For a rejects file or a retry: what the history knows of its rows. */
  rejects: RejectsImport | undefined;
  geocoder: Geocoder | undefined;
  signal: AbortSignal | undefined;
  /** Opens the history's copy of the file, unless that is what is being read. */
  openCopy(): Promise<Source | undefined>;
  /** Throws if the file has changed since it was opened. */
  checkUnchanged(): Promise<void>;
  progress: ProgressReporter;
}

export class RowStream {
  readonly items: Items;
  readonly #mapper: Mapper;
  readonly #pending: PendingRows | undefined;
  #fraction = 0;
  /** Of the rows read so far: how many have cells, and the first line that could not be read. */
  readonly seen: { rows: number; unreadableLine?: number } = { rows: 0 };

  constructor(
    readonly source: Source,
    readonly bound: BoundTemplate<RowActions>,
    readonly options: RowStreamOptions,
  ) {
    this.#mapper = bound.mapper();
    this.items = bound.splitsRows ? new NumberedItems() : WHOLE_ROWS;
    this.#pending =
      bound.rowActions && new PendingRows(bound.rowActions, this.items, (text) => options.recording?.addLabels(text));
  }

  /** Complete once the rows are read. */
  get warnings(): Issue[] {
    return [...(this.source.warnings ?? []), ...this.#mapper.warnings];
  }

  /** How many rows the file has, estimated from those that were read so far. */
  get expectedRows(): number {
    const { counter, limit = Infinity } = this.options;
    return Math.min(Math.ceil(counter.read / (this.#fraction || 1)), limit);
  }

  /** What a merge needs to know of the rows. `findStaleRows` is in the file's lines. */
  jobOf(
    findStaleRows: MergeJob['findStaleRows'],
  ): Pick<MergeJob, 'staging' | 'clearsAndBlanks' | 'items' | 'findStaleRows' | 'onFailure'> {
    const { compiled, staged, columnSet } = this.bound;
    const headings = staged.map(({ heading }) => heading);
    return {
      staging: compiled.usesStaging
        ? { headings, remap: compiled.mapsFromStaging ? this.#remap.bind(this) : undefined }
        : undefined,
      clearsAndBlanks:
        compiled.template.blanks !== 'clear' && Boolean(columnSet.settings.nulls?.length || this.source.hasErrorCells),
      items: this.items,
      findStaleRows: findStaleRows && this.#byItems(findStaleRows),
      onFailure: (failure) => this.#fail(failure),
    };
  }

  /** Geocodes all the addresses first, in the fewest calls, so that no load waits for them. */
  async geocode(): Promise<void> {
    const { geocoder, signal } = this.options;
    const { columnSet, compiled } = this.bound;
    if (!geocoder || compiled.mapsFromStaging) return;
    const fetch = () => columnSet.locations.fetch(geocoder, signal).then(() => columnSet.locations.clear());
    for await (const { cells, lines } of this.#wanted('geocoding')) {
      columnSet.withAddedColumns(cells, lines.length, () => {});
      if (columnSet.locations.pendingCount >= geocoder.batch) await fetch();
    }
    await fetch();
  }

  async *batches(): AsyncGenerator<RecordBatch> {
    const { source, bound, options } = this;
    const { counter, recording } = options;
    const { usesStaging, mapsFromStaging } = bound.compiled;
    // Rows that a retry or a limit leaves out still count when a column's format is detected.
    const lookahead = this.#lookahead(bound.merged, () => options.progress.track(source, 'surveying'));
    try {
      for await (const read of this.#wanted('reading')) {
        const batch = bound.failStagedErrorCells(read);
        const lines = linesOf(batch, source);
        recording?.addLines(lines, this.items.areNumbered ? batch.lines : undefined);
        counter.read += lines.length;
        this.#fraction = read.fraction;
        batch.failures.forEach(counter.failAtSource);
        this.seen.rows += batch.lines.length;
        this.seen.unreadableLine ??= batch.failures.find(({ skipped }) => !skipped)?.line;
        const rows = { ...batch, lines: this.items.add(batch.lines) };
        const records = mapsFromStaging
          ? undefined
          : await lookahead.map(rows, (failure) => this.#fail(failure, counter.failAtSource));
        this.#pending?.add(rows.lines);
        yield { records, raw: usesStaging ? bound.toStagingRows(batch) : undefined };
      }
    } finally {
      await lookahead.close();
    }
  }

  /** The first record's rows once more, on some of the lines that `batches` has given. */
  async *reread(lines: LineSet): AsyncGenerator<RecordBatch> {
    const { signal, checkUnchanged } = this.options;
    const lookahead = this.#lookahead([0], () => this.source.batches());
    const isWanted = (line: number) => lines.has(line);
    let missing = lines.size;
    try {
      for await (const batch of this.#wanted()) {
        signal?.throwIfAborted();
        if (!batch.lines.some(isWanted)) continue;
        const rows = at(await lookahead.map(filterRows(batch, isWanted), () => {}), 0);
        yield { records: [rows] };
        missing -= rows.lines.length;
        if (missing === 0) return;
      }
      throw new LadingError('file_changed', 'The file gave other rows when it was read again. Import it once more');
    } finally {
      await lookahead.close();
      // The source checks this only at the file's end, which may not be reached.
      await checkUnchanged();
    }
  }

  /** In rows mode, once `batches` has been read: gives `work` the rows that have not failed. */
  async withPendingRows<T>(work: (pending: Iterable<PendingRow>) => Promise<T>): Promise<T> {
    const again = this.#mappedFromCopy();
    return work(this.#pending?.all(again) ?? []).finally(() => again.return(undefined));
  }

  /** The rows as a method's parameters, for a statement that is one. */
  async *rows(): AsyncGenerator<{ line: number; params: Values }> {
    const { columnSet } = this.bound;
    const view = new RowView(columnSet, { cells: [] });
    const { values } = view.all();
    for await (const { lines, cells } of this.#mappedAgain()) {
      const failed = new Set<number>();
      view.cursor.cells = columnSet.withAddedColumns(cells, lines.length, (row) => failed.add(row));
      yield* lines.flatMap((line, row) => (failed.has(row) ? [] : { line, params: values(row) }));
    }
  }

  /** The rows may take hours, and the file itself may be written over meanwhile. */
  async *#mappedFromCopy(): AsyncGenerator<RowBatch> {
    yield* this.#mappedAgain(await this.options.openCopy());
  }

  async *#mappedAgain(source = this.source): AsyncGenerator<RowBatch> {
    const lookahead = this.#lookahead([], () => source.batches());
    try {
      for await (const batch of this.#wanted(undefined, source)) {
        await lookahead.map(batch, () => {});
        yield batch;
      }
    } finally {
      await lookahead.close();
    }
  }

  readonly #fail = (given: RowFailure, count = this.options.counter.fail): void => {
    const failure = { ...given, line: this.items.lineOf(given.line) };
    this.#pending?.failed.add(failure.line);
    count(failure);
  };

  /** Without a phase, no progress is reported. */
  async *#wanted(phase?: Progress['phase'], whole = this.source): AsyncGenerator<RowBatch> {
    const { limit, lines, progress } = this.options;
    const source = limitRows(whole, limit);
    for await (const batch of phase ? progress.track(source, phase) : source.batches())
      yield lines ? filterRows(batch, (line) => lines.has(line)) : batch;
  }

  #lookahead(records: number[], all: Lookahead['all']): Lookahead {
    return new Lookahead(this.#mapper, records, all, this.options.geocoder, this.options.signal);
  }

  async *#remap(record: number, pages: () => AsyncIterable<RawRows>, onFailure: (failure: RowFailure) => void) {
    const { bound } = this;
    async function* all() {
      for await (const page of pages()) yield bound.fromStagingRows(page);
    }
    const lookahead = this.#lookahead([record], all);
    for await (const batch of all()) yield at(await lookahead.map(batch, onFailure), record);
  }

  /** The history knows rows by their lines, and a merge asks about items. */
  #byItems(findStaleRows: NonNullable<MergeJob['findStaleRows']>): MergeJob['findStaleRows'] {
    if (!this.items.areNumbered) return findStaleRows;
    const lineOf = (item: number) => this.items.lineOf(item);
    return async (table, matchesBy) => {
      const asked = new Set<number>();
      const reasons = await findStaleRows(table, async (fields) => {
        const matches = await matchesBy(fields);
        for (const items of matches.values()) for (const item of items) asked.add(item);
        return new Map([...matches].map(([values, items]) => [values, items.map(lineOf)]));
      });
      return new Map(
        [...asked].flatMap((item) =>
          reasons.has(lineOf(item)) ? [[item, reasons.get(lineOf(item)) ?? ''] as const] : [],
        ),
      );
    };
  }
}
