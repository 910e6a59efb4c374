import { at } from '../../../core/lists.js';
import type { Journal, ManifestRecord, PartWriter } from '../../journal.js';
import type { RecordRows } from '../../merge.js';
import { fingerprintColumns, insertedFingerprint, manifestRecord, recordedIdentity } from '../journal/recorder.js';
import { RowHasher, supportsRowHash } from '../journal/row-hash.js';
import type { Column } from '../schema.js';
import { type Session, select } from '../session.js';
import type { StagingLayout } from '../stage/layout.js';
import { TsvEncoder } from '../stage/tsv.js';

const SAMPLED_ROWS = 100;

/** A journal keeps 31 bits of each half. */
export const truncateHash = (half: number) => half >>> 1;

/** Journals the rows of a direct load as they stream past, so that their records need not be read back. */
export class RowHashJournal {
  readonly #part: PartWriter;
  readonly #encoder = new TsvEncoder();
  readonly #hasher: RowHasher;
  /** The positions of the fields that a row hash covers. */
  readonly #fields: number[];
  /** The first rows' hashes, which the database has to confirm. */
  readonly #sample: number[] = [];

  private constructor(
    readonly layout: StagingLayout,
    readonly journal: Journal,
    given: Column[],
    /** The other columns that a fingerprint would cover, except the id. */
    readonly rest: Column[],
  ) {
    this.#part = journal.open('imprints-0');
    this.#hasher = new RowHasher(given, layout.dialect);
    this.#fields = given.map((column) => layout.slots.findIndex((slot) => slot.column === column));
  }

  /** Returns nothing where only the database knows what a record holds. */
  static open(layout: StagingLayout, journal: Journal): RowHashJournal | undefined {
    const covered = fingerprintColumns(layout).filter((column) => column !== layout.table.risingId);
    const given = covered.filter((column) => layout.slotOf(column));
    const rest = covered.filter((column) => !layout.slotOf(column));
    const isKnown = given.length > 0 && given.every(supportsRowHash) && !rest.some((column) => column.volatileDefault);
    return isKnown && recordedIdentity(layout)[0] === layout.table.risingId
      ? new RowHashJournal(layout, journal, given, rest)
      : undefined;
  }

  add({ lines, fields }: RecordRows): void {
    const count = lines.length;
    const hashes = this.#hasher.hashColumns(
      this.#fields.map((f) => at(fields, f)),
      count,
    );
    this.#sample.push(...hashes.subarray(0, 2 * SAMPLED_ROWS - this.#sample.length));
    const half = (which: number) => lines.map((_, row) => truncateHash(hashes[2 * row + which] as number));
    this.#part.write(this.#encoder.add({ count, columns: [lines, half(0), half(1)] }).take());
  }

  /**
   * Call it once the rows are loaded. Returns nothing unless their records are the table's only ones, have ids with no gaps,
   * are equal in the other columns, and, in a sample, have the expected hashes.
   */
  async finish(session: Session, inserted: number): Promise<ManifestRecord | undefined> {
    const { layout, rest } = this;
    const [from, id] = [`FROM ${layout.table.sql} t`, `t.${layout.table.risingId?.sql}`];
    const [ends = []] = await select(session, `SELECT (SELECT MIN(${id}) ${from}), (SELECT MAX(${id}) ${from})`);
    const [firstId = 0, lastId = 0] = ends.map(Number);
    if (![firstId, lastId].every(Number.isSafeInteger) || lastId - firstId + 1 !== inserted) return undefined;

    const sample = await select(session, `SELECT ${this.#hasher.printed} ${from} ORDER BY ${id} LIMIT ${SAMPLED_ROWS}`);
    if (this.#hasher.hashPrintedRows(sample).join() !== this.#sample.join()) return undefined;

    // A default can be the time, or come from another column. With none, every record has only nulls there.
    const which = rest.some((column) => column.default !== undefined) ? '' : `WHERE ${id} = ${firstId}`;
    const fingerprints =
      rest.length > 0
        ? await select(session, `SELECT DISTINCT ${insertedFingerprint(layout.dialect, rest)} ${from} ${which} LIMIT 2`)
        : [];
    if (fingerprints.length > 1) return undefined;

    this.#part.end();
    const names = (columns: Column[]) => columns.map(({ name }) => name);
    return {
      ...manifestRecord(layout, 0, []),
      covered: names(rest),
      imprints: { firstId, fields: names(this.#hasher.columns), fingerprint: fingerprints[0]?.[0] ?? undefined },
    };
  }

  /** Leaves the part empty. */
  discard(): void {
    this.#part.end();
    this.journal.open('imprints-0').end();
  }
}
