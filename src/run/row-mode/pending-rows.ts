import { LineSet } from '../../core/line-set.js';
import { at } from '../../core/lists.js';
import type { RowAction, RowActions } from '../../methods/row-actions.js';
import type { RowBatch } from '../../sources/source.js';
import { encodeCells } from '../../targets/journal.js';

/** A row that has passed every check that needs no write. */
export interface PendingRow {
  line: number;
  /** The lines under which the merge knows its items. */
  items: number[];
  action(): Promise<RowAction>;
}

/** The rows that are still to run. Only their lines are held in memory, so a method's row is read again from the file. */
export class PendingRows {
  readonly failed = new LineSet();
  /** The file's line for each line that the merge knows. They differ where items are nested. */
  readonly #lines: number[] = [];
  #isNested = false;

  /** `onLabels` takes a line of the listing of labels. */
  constructor(
    readonly rowActions: RowActions,
    readonly onLabels: (text: string) => void,
  ) {}

  /** Takes a batch that has been mapped under the lines `mapped`. */
  add({ lines }: RowBatch, mapped: number[]): void {
    const items = this.rowActions.actionsOf(mapped);
    this.#isNested ||= mapped !== lines;
    for (const [row, line] of lines.entries()) {
      this.#lines.push(line);
      const labels = items[row]?.labels;
      if (labels) this.onLabels(encodeCells([String(line), JSON.stringify(labels)]));
    }
  }

  /** `again` maps the same batches once more. */
  *all(again: AsyncIterator<RowBatch>): Generator<PendingRow> {
    let items = new Map<number, RowAction | undefined>();
    const itemOf = async (line: number): Promise<RowAction> => {
      if (this.rowActions.isPlain) return {};
      while (!items.get(line)) {
        const next = await again.next();
        if (next.done) throw new Error(`line ${line} is not in the stored file`);
        const { lines } = next.value;
        const found = this.rowActions.actionsOf(lines);
        items = new Map(lines.flatMap((each, row) => (found[row] ? [[each, found[row]]] : [])));
      }
      return items.get(line) as RowAction;
    };
    const lines = this.#lines;
    for (let first = 0, end = 0; first < lines.length; first = end) {
      const line = at(lines, first);
      const staged: number[] = [];
      while (lines[end] === line) staged.push(this.#isNested ? ++end : at(lines, end++));
      if (!this.failed.has(line)) yield { line, items: staged, action: () => itemOf(line) };
    }
  }
}
