// The rows that steps have added to a set, on their way to the disk and from there to the import path.

import type { Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { counted, quoted } from '../../core/wording.js';
import { cellsOf } from '../../sources/batches.js';
import type { Input } from '../../sources/input/input.js';
import { openStoredRows } from '../../sources/stored-rows/file.js';
import { type Cell, shownText, TypedValue } from '../../values/typed.js';
import { withoutMarker } from './cells.js';
import { deliver } from './delivery.js';
import type { Execution, StepState } from './execution.js';
import type { Frame } from './frame.js';
import { RowStore } from './row-store.js';
import type { Getter } from './scope.js';
import { type Adder, type SetPlan, SOURCE } from './set-plan.js';

const isError = (cell: Cell) => cell instanceof TypedValue && cell.kind === 'error';

export class RecordSet {
  /** How many rows wait. */
  size = 0;
  #store: RowStore | undefined;
  /** By row: which of the plan's steps added it. */
  #adders = new Uint16Array(1024);
  /** By column, since a list is gone through far more quickly than a map. */
  readonly #getters = new Map<Adder, (Getter<Cell> | undefined)[]>();

  constructor(
    readonly plan: SetPlan,
    readonly execution: Execution,
  ) {}

  /** Works a step's row out. `failure` is its first error. */
  rowOf(adder: Adder, frame: Frame): { cells: Cell[]; failure: Issue | undefined } {
    const { headings } = this.plan;
    let getters = this.#getters.get(adder);
    if (!getters) {
      getters = headings.map((_, column) => adder.cells.get(column));
      this.#getters.set(adder, getters);
    }
    const cells = getters.map((get) => (get ? get(frame) : ''));
    cells[0] = adder.title?.(frame) ?? frame.origin;
    const column = cells.findIndex(isError);
    if (column < 0) return { cells, failure: undefined };
    const { shown, text } = cells[column] as TypedValue;
    return { cells, failure: { column: headings[column], message: withoutMarker(`${quoted(shown)} ${text}`) } };
  }

  add(adder: Adder, cells: Cell[]): void {
    const { plan } = this;
    this.#store ??= new RowStore(plan.name, plan.headings);
    if (this.size === this.#adders.length) {
      const larger = new Uint16Array(this.size * 2);
      larger.set(this.#adders);
      this.#adders = larger;
    }
    this.#adders[this.size++] = plan.adders.indexOf(adder);
    this.#store.row(cells);
  }

  /**
   * Imports the rows for a step, and empties the set. With `end`, they are a batch: only those before it go, and none
   * after one that stops the run. Each failure goes to the step that added its row. It gives the position of the row
   * that stops the run, if one does, and what failed the import as a whole.
   */
  async send(sender: StepState, end?: number): Promise<{ stoppedAt?: number; faults: Issue[] }> {
    const [store, adders, size] = [this.#store, this.#adders, this.size];
    [this.#store, this.#adders, this.size] = [undefined, new Uint16Array(1024), 0];
    const file = await store?.finish();
    try {
      if (!file || end === 0) return { faults: [] };
      const { plan, execution } = this;
      const stateOf = (line: number): StepState => {
        const { state } = at(plan.adders, at(adders, line - 1));
        return { ...state, onError: state.onError ?? sender.onError ?? plan.context.state.onError };
      };
      const stopsAt = (line: number) => stateOf(line).onError === 'stop';
      const parcel = { file, template: plan.template, rows: end ?? size, stopsAt, isInOrder: end !== undefined };
      const { result, failed, stopper } = await deliver(execution, sender, parcel);
      if (
        execution.settings.plan &&
        [...plan.needs].some((id) => id !== plan.site.table.id && execution.pending.hasWritten(plan.site.link, id))
      )
        execution.warn(sender, {
          message:
            'A plan checks these records without those that earlier steps would write, so one that points at such a record fails only here',
        });
      await execution.tally(sender, result, () => plan.writing.table);
      for (const { line, ...warning } of result.warnings)
        if (warning.column !== SOURCE) execution.warn(sender, warning);

      const faults = result.errors.filter(({ line, file: place }) => !line || place);
      const listed = new Map(
        result.errors.filter((error) => !faults.includes(error)).map((error) => [error.line ?? 0, error]),
      );
      if (stopper) listed.set(stopper.line ?? 0, stopper);
      const sources = await sourcesOf(file, listed);
      for (const line of failed.sort((a, b) => a - b)) {
        const { column, value, message } = listed.get(line) ?? {};
        execution.report(
          stateOf(line),
          message ? [{ record: sources.get(line) || undefined, column, value, message: withoutMarker(message) }] : [],
        );
      }
      return { stoppedAt: stopper && (stopper.line ?? 0) - 1, faults };
    } finally {
      await file?.close();
    }
  }

  async close(): Promise<void> {
    if (this.size > 0)
      this.execution.warn(this.plan.context.state, {
        message: `${counted(this.size, 'record')} had been gathered and not sent, and went unwritten`,
      });
    await (await this.#store?.finish())?.close();
  }
}

async function sourcesOf(
  file: Input,
  lines: { has(line: number): boolean; size: number },
): Promise<Map<number, string>> {
  const sources = new Map<number, string>();
  for await (const batch of lines.size > 0 ? (await openStoredRows(file)).batches() : []) {
    for (const [row, line] of batch.lines.entries())
      if (lines.has(line)) sources.set(line, shownText(at(cellsOf(batch, row), 0)));
    if (sources.size === lines.size) break;
  }
  return sources;
}
