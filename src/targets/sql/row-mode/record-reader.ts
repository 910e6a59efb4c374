import type { Cells } from '../../journal.js';
import type { Column } from '../schema.js';
import type { Dialect, Row } from '../session.js';

/** The values that are read of a stored record: some exactly, to find it again or copy them, and some for people. */
export class RecordReader {
  readonly exact: Column[];
  readonly shown: Column[];

  constructor(
    readonly dialect: Dialect,
    exact: Column[],
    shown: Column[] = [],
  ) {
    [this.exact, this.shown] = [[...new Set(exact)], [...new Set(shown)]];
  }

  /** They come last in a query, after `own`. */
  select(own: string[], prefix = 't.'): string {
    const { dialect } = this;
    return [
      ...own,
      ...this.exact.map((column) => dialect.exactText(prefix + column.sql, column)),
      ...this.shown.map((column) => dialect.displayText(prefix + column.sql, column)),
    ].join(', ');
  }

  of(row: Row): StoredRecord {
    return new StoredRecord(this, row.slice(row.length - this.exact.length - this.shown.length));
  }
}

/** A record as a `Reading` found it. */
export class StoredRecord {
  constructor(
    readonly reading: RecordReader,
    readonly cells: Cells,
  ) {}

  exact(columns: Column[]): Cells {
    return columns.map((column) => this.cells[this.reading.exact.indexOf(column)] ?? null);
  }

  shown(column: Column): string | null {
    const { exact, shown } = this.reading;
    return this.cells[exact.length + shown.indexOf(column)] ?? null;
  }

  /** As SQL. */
  literals(columns: Column[]): string[] {
    const { dialect } = this.reading;
    return this.exact(columns).map((text, i) =>
      text === null ? 'NULL' : dialect.fromExactText(text, columns[i] as Column),
    );
  }
}
