// Rows of a flat file repeat their parent. Where they give it different values, only one is kept, so the run warns of them.

import type { Issue } from '../core/errors.js';
import { at } from '../core/lists.js';
import { figure, listed, quoted } from '../core/wording.js';
import type { Value } from '../values/types.js';
import type { MappedField, RecordSpec } from './target.js';

const MAX_WARNINGS = 20;
const MAX_LINES = 6;

/** The rows at which one field of one parent takes another value, starting with the first that gives it any. */
interface Disagreement {
  field: MappedField;
  lines: number[];
  values: (string | null)[];
  /** `lines` is cut short after a few. */
  count: number;
}

const byLine = (a: Disagreement, b: Disagreement) => at(a.lines, 0) - at(b.lines, 0);

/** Collects the disagreements about one record of a template. It keeps only those that start earliest. */
export class Disagreements {
  #found: Disagreement[] = [];
  #total = 0;
  #parent: unknown;
  /** By the position of a field, for the parent in hand. */
  #open: (Disagreement & { last: string | null })[] = [];
  /** The fields whose values `add` takes. A record that goes by URN may change its key. */
  readonly positions: number[];

  constructor(readonly spec: RecordSpec) {
    this.positions = [...spec.fields.keys()].filter((f) => spec.urn || !spec.key.includes(f));
  }

  /** Takes each parent's rows together, in file order. `values` go with `positions`, and a blank is `undefined`. */
  add(parent: unknown, line: number, values: Value[]): void {
    if (parent !== this.#parent) this.#closeParent();
    this.#parent = parent;
    for (const [i, value] of values.entries()) {
      if (value === undefined || this.#open[i]?.last === value) continue;
      this.#open[i] ??= {
        field: at(this.spec.fields, at(this.positions, i)),
        lines: [],
        values: [],
        count: 0,
        last: value,
      };
      const open = at(this.#open, i);
      open.last = value;
      if (++open.count > MAX_LINES) continue;
      open.lines.push(line);
      open.values.push(value);
    }
  }

  /** `lineOf` gives the file's line for one of the merge's. */
  warnings(lineOf: (line: number) => number): Issue[] {
    this.#closeParent();
    const { name } = this.spec;
    const warnings = this.#earliest().map(
      ({ field: { field, column, on, ref, lookup }, lines, values, count }): Issue => {
        // A ref or a lookup gives an id, which the file does not have.
        const shown = lines.map((line, i) => {
          const value = at(values, i);
          return `line ${lineOf(line)}${ref || lookup ? '' : ` has ${value === null ? 'null' : quoted(value)}`}`;
        });
        const more = count > lines.length ? ` and ${figure(count - lines.length)} more` : '';
        const winner = on === 'insert' ? 'Only the row that makes the record sets it' : 'The last of them wins';
        return {
          line: lineOf(at(lines, 1)),
          ...(column !== undefined && { column }),
          message: `Rows disagree about the ${field.name} of one record of ${name}: ${listed(shown)}${more}. ${winner}`,
        };
      },
    );
    const rest = this.#total - warnings.length;
    if (rest > 0) warnings.push({ message: `Rows disagree about records of ${name} in ${figure(rest)} more cases` });
    return warnings;
  }

  #closeParent(): void {
    for (const open of this.#open.filter(({ count }) => count > 1)) {
      this.#total++;
      this.#found.push(open);
    }
    this.#open = [];
    if (this.#found.length > 2 * MAX_WARNINGS) this.#found = this.#earliest();
  }

  #earliest(): Disagreement[] {
    return this.#found.toSorted(byLine).slice(0, MAX_WARNINGS);
  }
}
