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
    return { skipped: true, code: 'row_not_data', message: `Skipped, because its _Status is ${word}` };
  const message = `${quoted(status)} is not a status. Write skipped or completed to leave the row unrun, and pending or nothing to run it`;
  return { code: 'value_not_allowed', column: '_Status', value: status, message };
}

export class RowActions {
  /** Every row saves its records, and none has labels. */
  readonly isPlain: boolean;
  readonly #cursor: Cursor = { cells: [] };
  readonly #view: RowView;
  readonly #calls = new Map<Method, ReturnType<Method['bind']>>();
  readonly #labels: [name: string, read: (row: number) => string | null][];
  readonly #methodColumns: { column?: Column; read(row: number): string }[];
  /** By the lines of a batch. A batch may be mapped several times, and the last mapping counts. */
  readonly #actions = new WeakMap<number[], RowAction[]>();

  /** Missing columns are added to the errors of the column set. */
  constructor(
    columnSet: ColumnSet,
    readonly registry: MethodRegistry,
    readonly template: Template,
  ) {
    const view = new RowView(columnSet, this.#cursor);
    this.#view = view;
    const { dataColumns: data } = columnSet;
    const own = columnSet.columns.filter((column) => !data.includes(column));
    const named = (name: string) => own.filter(({ heading }) => heading[0] !== '_' && looseName(heading) === name);
    this.#methodColumns = ['classname', 'operation'].map((name) => {
      const column = columnSet.pickOneOf(named(name));
      const read = column && view.reader(column);
      return { column, read: (row) => read?.(row)?.trim() ?? '' };
    });
    this.#labels = own.flatMap(({ heading }) => {
      const column = heading[0] === '_' && columnSet.pickOneOf(own.filter((other) => other.heading === heading));
      return column ? [[heading.slice(1), view.reader(column)] as const] : [];
    });
    // Where no row can choose, the columns that the other methods need are not asked for.
    const canChoose = this.#methodColumns.some(({ column }) => column);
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

  /** What a plan cannot foresee, since it checks the rows together and calls nothing. */
  unforeseen(records: RecordSpec[], summaries: RecordSummary[]): string[] {
    const isWritten = (id: string) => records.some(({ table }) => table.id === id);
    const dependsOnOrder = ({ table, fields, key }: RecordSpec, i: number) =>
      (summaries[i]?.repeats ?? 0) > 0 ||
      records.length > 1 ||
      table.references.some((reference) => isWritten(reference.table)) ||
      fields.some(({ lookup }) => lookup && isWritten(lookup.table.id)) ||
      fields.some(({ field }, f) => !key.includes(f) && table.uniqueKeys.flat().includes(field.name));
    const withListeners = records.filter((record) => this.listenersOf(record).length > 0);
    return [
      ...withListeners.map(({ table }) => `the listeners of ${table.name}`),
      ...this.methods.map(({ name }) => `the method ${name}`),
      ...(records.some(dependsOnOrder) ? ['the order of rows that depend on each other'] : []),
    ];
  }

  /** Chooses the action of each of a batch's `rows`. A row that fails or is skipped goes to `onFailure`. */
  assign(
    lines: number[],
    cells: Cell[],
    rows: number[],
    onFailure: (row: number, failure: Failure) => void,
  ): RowAction[] {
    this.#cursor.cells = cells;
    const actions: RowAction[] = [];
    for (const row of rows) {
      const labels = this.#labels.flatMap(([name, read]) => (read(row) ? [[name, read(row) as string] as const] : []));
      const action: RowAction = labels.length > 0 ? { labels: Object.fromEntries(labels) } : {};
      actions[row] = action;
      const [, status = ''] = labels.find(([name]) => looseName(name) === 'status') ?? [];
      const failure = failureOf(status) ?? this.#assign(action, row);
      if (failure) onFailure(row, failure);
    }
    this.#actions.set(lines, actions);
    return actions;
  }

  /** By a row's position in the batch that has these lines. */
  actionsOf(lines: number[]): RowAction[] {
    return this.#actions.get(lines) ?? [];
  }

  #assign(action: RowAction, row: number): Failure | undefined {
    const method = this.#choose(row);
    const call = method instanceof RowError ? method : method && this.#calls.get(method)?.(row);
    if (!(method instanceof RowError)) action.method = method;
    if (call instanceof RowError) return { ...call };
    action.call = call;
    return undefined;
  }

  get #choices(): string {
    const names = this.registry.rowMethods.map(({ name }) => name);
    return names.length > 0 ? `The template allows ${listed(names)}` : 'The template lists none';
  }

  #choose(row: number): Method | undefined | RowError {
    const { defaultMethod, rowMethods } = this.registry;
    const { records } = this.template;
    const [subject = '', operation = ''] = this.#methodColumns.map(({ read }) => read(row));
    if (subject === '' && operation === '') {
      if (defaultMethod || records.length > 0) return defaultMethod;
      return new RowError(
        `The row names no method in ClassName and Operation. ${this.#choices}`,
        undefined,
        undefined,
        'value_required',
      );
    }
    const [defaultSubject = '', defaultOperation = ''] = defaultMethod?.name.split('/') ?? [];
    const name = `${subject || defaultSubject}/${operation || defaultOperation}`;
    const found = rowMethods.find((method) => isSameMethod(method.name, name));
    if (found || (this.registry.canSave && isSave(name, this.template))) return found;
    const { column } = this.#methodColumns.findLast((each) => each.column) ?? {};
    return new RowError(
      `${quoted(name)} is not among the template's "methods". ${this.#choices}`,
      column?.heading,
      (column && this.#view.reader(column)(row)) ?? '',
      'method_not_found',
    );
  }
}
