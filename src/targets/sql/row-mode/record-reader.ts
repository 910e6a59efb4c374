import type { Cells } from '../../journal.js';
import type { Column } from '../schema.js';
import type { Dialect, Row } from '../session.js';

/** Selects columns of a stored record: `exact` ones to find it again or copy them, and `shown` ones for display. */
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

  /** The select list: the `leading` expressions, and then the reader's columns. */
  select(leading: string[], prefix = 't.'): string {
    const { dialect } = this;
    return [
      ...leading,
      ...this.exact.map((column) => dialect.exactText(prefix + column.sql, column)),
      ...this.shown.map((column) => dialect.displayText(prefix + column.sql, column)),
    ].join(', ');
  }

  of(row: Row): StoredRecord {
    return new StoredRecord(this, row.slice(row.length - this.exact.length - this.shown.length));
  }
}

/** A record as a `RecordReader` read it. */
export class StoredRecord {
  constructor(
    readonly reader: RecordReader,
    readonly cells: Cells,
  ) {}

  exact(columns: Column[]): Cells {
    return columns.map((column) => this.cells[this.reader.exact.indexOf(column)] ?? null);
  }

  shown(column: Column): string | null {
    const { exact, shown } = this.reader;
    return this.cells[exact.length + shown.indexOf(column)] ?? null;
  }

  /** The exact values, as SQL literals. */
  literals(columns: Column[]): string[] {
    const { dialect } = this.reader;
    return this.exact(columns).map((text, i) =>
      text === null ? 'NULL' : dialect.fromExactText(text, columns[i] as Column),
    );
  }
}
