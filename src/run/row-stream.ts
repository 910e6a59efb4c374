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
import { RowView } from '../methods/row-view.js';
import { filterRows, limitRows, linesOf } from '../sources/batches.js';
import { isNested } from '../sources/items.js';
import type { RowBatch, Source } from '../sources/source.js';
import type { MergeJob, RawRows, RecordBatch, RowFailure } from '../targets/target.js';
import { ItemLines } from './item-lines.js';
import type { Progress } from './options.js';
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
  openCopy(): Promise<{ source: Source; close(): Promise<void> } | undefined>;
  refuseChange(): Promise<void>;
  watched(source: Source, phase: Progress['phase']): AsyncIterable<RowBatch>;
}

export class RowStream {
  readonly #mapper: Mapper;
  readonly #items: ItemLines | undefined;
  readonly #turns: PendingRows | undefined;
  #fraction = 0;
  /** Of the rows read so far: how many have cells, and the first line that could not be read. */
  readonly seen: { rows: number; unreadableLine?: number } = { rows: 0 };

  constructor(
    readonly source: Source,
    readonly bound: BoundTemplate,
    readonly options: RowStreamOptions,
  ) {
    this.#mapper = bound.mapper();
    this.#items = isNested(source.items) ? new ItemLines() : undefined;
    this.#turns = bound.rowActions && new PendingRows(bound.rowActions, (text) => options.recording?.addLabels(text));
  }

  /** Ask once the rows are read. */
  get warnings(): Issue[] {
    return [...(this.source.warnings ?? []), ...this.#mapper.warnings];
  }

  /** How many rows the file has, going by those that were read so far. */
  get expectedRows(): number {
    const { counter: ledger, limit = Infinity } = this.options;
    return Math.min(Math.ceil(ledger.read / (this.#fraction || 1)), limit);
  }

  /** The file's line for one that the merge gives. */
  lineOf(line: number): number {
    return this.#items?.rowOf(line) ?? line;
  }

  /** What a merge needs to know of the rows. `outdated` is in the file's lines. */
  jobOf(
    outdated: MergeJob['findStaleRows'],
  ): Pick<MergeJob, 'staging' | 'clearsAndBlanks' | 'groupOf' | 'findStaleRows' | 'onFailure'> {
    const { compiled: recipe, staged, columnSet: sheet } = this.bound;
    const headings = staged.map(({ heading }) => heading);
    return {
      staging: recipe.usesStaging
        ? { headings, remap: recipe.mapsFromStaging ? this.#remap.bind(this) : undefined }
        : undefined,
      clearsAndBlanks:
        recipe.template.blanks !== 'clear' && Boolean(sheet.settings.nulls?.length || this.source.hasErrorCells),
      groupOf: this.#items?.groupOf,
      findStaleRows: this.#items && outdated ? this.#byItems(outdated, this.#items) : outdated,
      onFailure: (failure) => this.#fail(failure),
    };
  }

  /** Asks for all the addresses first, in the fewest calls, so that no load waits for them. */
  async geocode(): Promise<void> {
    const { geocoder, signal } = this.options;
    const { columnSet: sheet, compiled: recipe } = this.bound;
    if (!geocoder || recipe.mapsFromStaging) return;
    const fetch = () => sheet.locations.fetch(geocoder, signal).then(() => sheet.locations.clear());
    for await (const { cells, lines } of this.#wanted('geocoding')) {
      sheet.withAddedColumns(cells, lines.length, () => {});
      if (sheet.locations.pendingCount >= geocoder.batch) await fetch();
    }
    await fetch();
  }

  async *batches(): AsyncGenerator<RecordBatch> {
    const { source, bound: fitting, options: setting } = this;
    const { counter: ledger, recording } = setting;
    const { usesStaging, mapsFromStaging: remaps } = fitting.compiled;
    // Rows that a retry or a limit leaves out still have their say on how each column is written.
    const lookahead = this.#lookahead(fitting.merged, () => setting.watched(source, 'surveying'));
    try {
      for await (const read of this.#wanted('reading')) {
        const batch = fitting.failStagedErrorCells(read);
        const lines = linesOf(batch, source);
        recording?.addLines(lines, this.#items && batch.lines);
        ledger.read += lines.length;
        this.#fraction = read.fraction;
        batch.failures.forEach(ledger.failAtSource);
        this.seen.rows += batch.lines.length;
        this.seen.unreadableLine ??= batch.failures.find(({ skipped }) => !skipped)?.line;
        const rows = this.#items ? { ...batch, lines: this.#items.number(batch.lines) } : batch;
        const records = remaps
          ? undefined
          : await lookahead.map(rows, (failure) => this.#fail(failure, ledger.failAtSource));
        this.#turns?.add(batch, rows.lines);
        yield { records, raw: usesStaging ? fitting.toStagingRows(batch) : undefined };
      }
    } finally {
      await lookahead.close();
    }
  }

  /** The first record's rows once more, on some of the lines that `batches` has given. */
  async *reread(lines: LineSet): AsyncGenerator<RecordBatch> {
    const { signal, refuseChange } = this.options;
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
      throw new LadingError('The file gave other rows when it was read again. Import it once more');
    } finally {
      await lookahead.close();
      // The source checks this only at the file's end, which may not be reached.
      await refuseChange();
    }
  }

  /** In rows mode, once `batches` has been read: gives `work` the rows that have not failed. */
  async withPendingRows<T>(work: (turns: Iterable<PendingRow>) => Promise<T>): Promise<T> {
    const again = this.#mappedFromCopy();
    return work(this.#turns?.all(again) ?? []).finally(() => again.return(undefined));
  }

  /** The rows as a method's parameters, for a statement that is one. */
  async *rows(): AsyncGenerator<{ line: number; params: Values }> {
    const { columnSet: sheet } = this.bound;
    const view = new RowView(sheet, { cells: [] });
    const { values } = view.all();
    for await (const { lines, cells } of this.#mappedAgain()) {
      const failed = new Set<number>();
      view.cursor.cells = sheet.withAddedColumns(cells, lines.length, (row) => failed.add(row));
      yield* lines.flatMap((line, row) => (failed.has(row) ? [] : { line, params: values(row) }));
    }
  }

  /** The rows may take hours, and the file itself may be written over meanwhile. */
  async *#mappedFromCopy(): AsyncGenerator<RowBatch> {
    const copy = await this.options.openCopy();
    try {
      yield* this.#mappedAgain(copy?.source);
    } finally {
      await copy?.close();
    }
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

  readonly #fail = (given: RowFailure, tell = this.options.counter.fail): void => {
    const failure = this.#items ? { ...given, line: this.lineOf(given.line) } : given;
    this.#turns?.failed.add(failure.line);
    tell(failure);
  };

  /** Without a phase, nobody is told of its progress. */
  async *#wanted(phase?: Progress['phase'], whole = this.source): AsyncGenerator<RowBatch> {
    const { limit, lines, watched } = this.options;
    const source = limitRows(whole, limit);
    for await (const batch of phase ? watched(source, phase) : source.batches())
      yield lines ? filterRows(batch, (line) => lines.has(line)) : batch;
  }

  #lookahead(records: number[], all: Lookahead['all']): Lookahead {
    return new Lookahead(this.#mapper, records, all, this.options.geocoder, this.options.signal);
  }

  async *#remap(record: number, pages: () => AsyncIterable<RawRows>, onFailure: (failure: RowFailure) => void) {
    const { bound: fitting } = this;
    async function* all() {
      for await (const page of pages()) yield fitting.fromStagingRows(page);
    }
    const lookahead = this.#lookahead([record], all);
    for await (const batch of all()) yield at(await lookahead.map(batch, onFailure), record);
  }

  #byItems(outdated: NonNullable<MergeJob['findStaleRows']>, { rowOf }: ItemLines): MergeJob['findStaleRows'] {
    return async (table, matchesBy) => {
      const asked = new Set<number>();
      const reasons = await outdated(table, async (fields) => {
        const matches = await matchesBy(fields);
        for (const items of matches.values()) for (const item of items) asked.add(item);
        return new Map([...matches].map(([values, items]) => [values, items.map(rowOf)]));
      });
      return new Map(
        [...asked].flatMap((item) =>
          reasons.has(rowOf(item)) ? [[item, reasons.get(rowOf(item)) ?? ''] as const] : [],
        ),
      );
    };
  }
}
