import { InvalidFileError, LadingError } from '../../../core/errors.js';
import { at } from '../../../core/lists.js';
import { quoted } from '../../../core/wording.js';
import type { RawRows } from '../../target.js';
import { type LoadBatch, type LoadBatches, type Row, select, type WorkColumn } from '../session.js';
import { namesOf } from '../stage/layout.js';
import type { WorkTable, WorkTables } from '../work-tables.js';

const CELLS_PER_PAGE = 100_000;
const OWN_LINE = '_line';
const [LOADED, READ] = [1, 2];

/** The `{Staging}` table: the raw file, for a template's statements. */
export class StagingTable {
  /** By line: whether the file has that row, and whether a merge of this pass has read it back. */
  #rows = new Uint8Array(1024);

  private constructor(
    readonly table: WorkTable,
    readonly columns: WorkColumn[],
    readonly work: WorkTables,
  ) {}

  static async create(headings: string[], work: WorkTables): Promise<StagingTable> {
    const { dialect } = work.session;
    const seen = new Set([OWN_LINE]);
    for (const heading of headings) {
      const { max, unit } = dialect.capabilities.maxNameLength;
      const isLong = (unit === 'bytes' ? Buffer.byteLength(heading) : heading.length) > max;
      if (isLong || seen.has(heading.toLowerCase())) {
        const cause = isLong
          ? `is longer than the ${max} ${unit} that a column's name can have`
          : 'is the heading of two columns';
        throw new InvalidFileError(
          isLong ? 'limit_exceeded' : 'column_duplicated',
          `${quoted(heading)} ${cause}, so {Staging} cannot be created. Rename it`,
          { column: heading, remedy: { setting: 'columns', purpose: 'To give the columns other names' } },
        );
      }
      seen.add(heading.toLowerCase());
    }
    const columns = [
      { name: OWN_LINE, like: 'integer' },
      ...headings.map((heading) => ({ name: dialect.quote(heading), like: 'text' })),
    ] as WorkColumn[];
    return new StagingTable(await work.createKeyed('staging', columns, OWN_LINE), columns, work);
  }

  toLoadBatch({ lines, columns }: RawRows): LoadBatch {
    const last = lines.at(-1) ?? 0;
    if (last >= this.#rows.length) this.#rows = Buffer.concat([this.#rows], last * 2);
    for (const line of lines) this.#rows[line] = LOADED;
    return { count: lines.length, columns: [lines, ...columns] };
  }

  load(batches: LoadBatches): Promise<void> {
    return this.work.session.load(this.table.sql, this.columns, batches);
  }

  async finish(willBeReadBack: boolean): Promise<void> {
    if (willBeReadBack) await this.work.index(this.table, [OWN_LINE], true);
    await this.work.analyze(this.table, []);
  }

  beginPass(): void {
    this.#rows = this.#rows.map((state) => state && LOADED);
  }

  /** The lines of the file that a statement removed from the table before any merge of this pass read them. */
  *unread(): Generator<number> {
    for (let line = 0; line < this.#rows.length; line++) if (this.#rows[line] === LOADED) yield line;
  }

  /** Reads the current rows a page at a time, so that the connection is free between pages. */
  async *pages(): AsyncGenerator<RawRows> {
    const size = Math.ceil(CELLS_PER_PAGE / this.columns.length);
    const addedRows = await select(
      this.work.session,
      `SELECT 1 FROM ${this.table.sql} WHERE ${OWN_LINE} IS NULL OR ${OWN_LINE} < 1 LIMIT 1`,
    );
    const addedRowsError = new LadingError(
      'statement_failed',
      'A statement added rows to {Staging} that are not lines of the file. Only change or delete its rows',
    );
    if (addedRows.length > 0) throw addedRowsError;
    for (let after = 0; ; ) {
      const rows: Row[] = [];
      // Statements may have written these values, so read them as a statement's results.
      await this.work.session.runUserStatement(
        `SELECT ${namesOf(this.columns)} FROM ${this.table.sql} WHERE ${OWN_LINE} >= ${after} ORDER BY ${OWN_LINE} LIMIT ${size + 1}`,
        [],
        (row) => rows.push(row),
      );
      const lines = rows.map(([line]) => Number(line));
      if (lines.some((line, i) => !this.#rows[line] || line === lines[i - 1])) throw addedRowsError;
      // The extra row starts the next page.
      const next = rows.length > size ? lines.pop() : undefined;
      for (const line of lines) this.#rows[line] = READ;
      yield {
        lines,
        columns: this.columns.slice(1).map((_, c) => lines.map((_, row) => at(rows, row)[c + 1] ?? undefined)),
      };
      if (next === undefined) return;
      after = next;
    }
  }
}
