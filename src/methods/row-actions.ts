// What each row is to do in rows mode.

import { isSameMethod } from '../config/method-names.js';
import type { Template } from '../config/template/schema.js';
import { looseName } from '../core/names.js';
import { listed, quoted } from '../core/wording.js';
import type { Column, ColumnSet } from '../mapping/bind/column-set.js';
import { type Cursor, RowError } from '../mapping/rows/input-reader.js';
import type { RecordSpec, RecordSummary, RowFailure } from '../targets/target.js';
import type { Cell } from '../values/typed.js';
import type { Call, Method } from './method.js';
import type { Listener } from './plugins/types.js';
import { isSave, type MethodRegistry } from './registry.js';
import { RowView } from './row-view.js';

/** Without a method, the row saves its records. */
export interface RowAction {
  labels?: Record<string, string>;
  method?: Method;
  call?: Call;
}

type Failure = Omit<RowFailure, 'line'>;

/** Why a row with this `_Status` is not run. A misspelt `skipped` must not have an effect. */
function failureOf(status: string): Failure | undefined {
  const word = status.trim().toLowerCase();
  if (word === '' || word === 'pending') return undefined;
  if (word === 'skipped' || word === 'completed')
    return { skipped: true, message: `Skipped, because its _Status is ${word}` };
  const message = `${quoted(status)} is not a status. Write skipped or completed to leave the row unrun, and pending or nothing to run it`;
  return { column: '_Status', value: status, message };
}

export class RowActions {
  /** No row can differ from another in what it does, or has anything to say of itself. */
  readonly isPlain: boolean;
  readonly #cursor: Cursor = { cells: [] };
  readonly #view: RowView;
  readonly #calls = new Map<Method, ReturnType<Method['bind']>>();
  readonly #labels: [name: string, read: (row: number) => string | null][];
  readonly #chooser: { column?: Column; read(row: number): string }[];
  /** By the lines of a batch, which may be mapped several times before its last mapping counts. */
  readonly #items = new WeakMap<number[], RowAction[]>();

  /** What the file lacks goes to the sheet's faults. */
  constructor(
    sheet: ColumnSet,
    readonly registry: MethodRegistry,
    readonly template: Template,
  ) {
    const view = new RowView(sheet, this.#cursor);
    this.#view = view;
    const { dataColumns: data } = sheet;
    const own = sheet.columns.filter((column) => !data.includes(column));
    const named = (name: string) => own.filter(({ heading }) => heading[0] !== '_' && looseName(heading) === name);
    this.#chooser = ['classname', 'operation'].map((name) => {
      const column = sheet.pickOneOf(named(name));
      const read = column && view.reader(column);
      return { column, read: (row) => read?.(row)?.trim() ?? '' };
    });
    this.#labels = own.flatMap(({ heading }) => {
      const column = heading[0] === '_' && sheet.pickOneOf(own.filter((other) => other.heading === heading));
      return column ? [[heading.slice(1), view.reader(column)] as const] : [];
    });
    // Where no row can choose, the columns that the other methods need are not asked for.
    const canChoose = this.#chooser.some(({ column }) => column);
    for (const method of canChoose ? registry.rowMethods : registry.defaultMethod ? [registry.defaultMethod] : [])
      this.#calls.set(method, method.bind(view));
    this.isPlain = own.length === 0 && !registry.defaultMethod;
  }

  get methods(): Method[] {
    return [...this.#calls.keys()];
  }

  listenersOf({ name, table }: RecordSpec): Listener[] {
    return this.registry.plugins.listenersOf([name, table.name, table.id]);
  }

  /** What a plan, which judges the rows together and calls nothing, cannot know of them. */
  unforeseen(records: RecordSpec[], summaries: RecordSummary[]): string[] {
    const isWritten = (id: string) => records.some(({ table }) => table.id === id);
    const dependsOnOrder = ({ table, fields, key }: RecordSpec, i: number) =>
      (summaries[i]?.repeats ?? 0) > 0 ||
      records.length > 1 ||
      table.references.some((reference) => isWritten(reference.table)) ||
      fields.some(({ lookup }) => lookup && isWritten(lookup.table.id)) ||
      fields.some(({ field }, f) => !key.includes(f) && table.uniqueKeys.flat().includes(field.name));
    const heard = records.filter((record) => this.listenersOf(record).length > 0);
    return [
      ...heard.map(({ table }) => `the listeners of ${table.name}`),
      ...this.methods.map(({ name }) => `the method ${name}`),
      ...(records.some(dependsOnOrder) ? ['the order of rows that depend on each other'] : []),
    ];
  }

  /** Settles the `rows` of a widened batch. Gives each row's item, or why it goes no further. */
  assign(
    lines: number[],
    cells: Cell[],
    rows: number[],
    onFailure: (row: number, failure: Failure) => void,
  ): RowAction[] {
    this.#cursor.cells = cells;
    const items: RowAction[] = [];
    for (const row of rows) {
      const labels = this.#labels.flatMap(([name, read]) => (read(row) ? [[name, read(row) as string] as const] : []));
      const item: RowAction = labels.length > 0 ? { labels: Object.fromEntries(labels) } : {};
      items[row] = item;
      const [, status = ''] = labels.find(([name]) => looseName(name) === 'status') ?? [];
      const failure = failureOf(status) ?? this.#assign(item, row);
      if (failure) onFailure(row, failure);
    }
    this.#items.set(lines, items);
    return items;
  }

  /** By a row's position in the batch that has these lines. */
  actionsOf(lines: number[]): RowAction[] {
    return this.#items.get(lines) ?? [];
  }

  #assign(item: RowAction, row: number): Failure | undefined {
    const method = this.#choose(row);
    const call = method instanceof RowError ? method : method && this.#calls.get(method)?.(row);
    if (!(method instanceof RowError)) item.method = method;
    if (call instanceof RowError) return { column: call.column, value: call.value, message: call.message };
    item.call = call;
    return undefined;
  }

  get #choices(): string {
    const names = this.registry.rowMethods.map(({ name }) => name);
    return names.length > 0 ? `The template allows ${listed(names)}` : 'The template lists none';
  }

  #choose(row: number): Method | undefined | RowError {
    const { defaultMethod: usual, rowMethods: ofRows } = this.registry;
    const { records } = this.template;
    const [subject = '', operation = ''] = this.#chooser.map(({ read }) => read(row));
    if (subject === '' && operation === '') {
      if (usual || records.length > 0) return usual;
      return new RowError(`The row names no method in ClassName and Operation. ${this.#choices}`);
    }
    const [usualSubject = '', usualOperation = ''] = usual?.name.split('/') ?? [];
    const name = `${subject || usualSubject}/${operation || usualOperation}`;
    const found = ofRows.find((method) => isSameMethod(method.name, name));
    if (found || (this.registry.canSave && isSave(name, this.template))) return found;
    const { column } = this.#chooser.findLast((each) => each.column) ?? {};
    return new RowError(
      `${quoted(name)} is not among the template's "methods". ${this.#choices}`,
      column?.heading,
      (column && this.#view.reader(column)(row)) ?? '',
    );
  }
}
