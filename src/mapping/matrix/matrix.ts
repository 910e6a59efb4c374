import { type Issue, LadingError, type Location } from '../../core/errors.js';
import { append, at } from '../../core/lists.js';
import { looseName } from '../../core/names.js';
import { figure, quoted } from '../../core/wording.js';
import { Input } from '../../sources/input/input.js';
import { openSource } from '../../sources/open.js';
import { shownText, TypedValue } from '../../values/typed.js';
import { ParseError } from '../../values/types.js';
import { type Condition, comparable, conditionOf, order, type Scale } from './conditions.js';

export const MAX_RULES = 200_000;

interface Rule {
  weight: number;
  /** The input's position and what is asked of it. */
  conditions: [input: number, condition: Condition][];
  outputs: string[];
}

/** A row's value for an input, as text or on a scale. It is undefined where blank. */
export type Inputs = (input: number, scale?: Scale) => string | ParseError | undefined;

function holds(condition: Condition, input: number, inputs: Inputs): boolean | ParseError {
  const value = inputs(input, 'scale' in condition ? condition.scale : undefined);
  if (typeof value !== 'string') return value ?? false;
  if ('oneOf' in condition) return condition.oneOf.includes(comparable(value)) !== condition.negated;
  const { scale, low, high, excludesLow, excludesHigh } = condition;
  const reaches = (a: string, b: string, strictly = false) =>
    strictly ? order(a, b, scale) > 0 : order(a, b, scale) >= 0;
  return (
    (low === undefined || reaches(value, low, excludesLow)) &&
    (high === undefined || reaches(high, value, excludesHigh))
  );
}

/** A table of rules. The weightiest that matches a row gives it its outputs. */
export class Matrix {
  readonly #rules: Rule[];
  /** For each input, by value: the ranks of the rules that are filed under it. A rule is filed once, or else is general. */
  readonly #filed: Map<string, number[]>[];
  readonly #general: number[] = [];

  private constructor(
    readonly inputs: string[],
    readonly outputs: string[],
    rules: Rule[],
  ) {
    this.#rules = rules.sort((a, b) => b.weight - a.weight);
    this.#filed = inputs.map(() => new Map());
    const listsOf = (rule: Rule) =>
      rule.conditions.flatMap(([input, condition]) =>
        'oneOf' in condition && !condition.negated ? { input, values: condition.oneOf } : [],
      );
    const variety = inputs.map(() => new Set<string>());
    for (const { input, values } of rules.flatMap(listsOf)) for (const value of values) at(variety, input).add(value);
    for (const [rank, rule] of rules.entries()) {
      const [best] = listsOf(rule).sort((a, b) => at(variety, b.input).size - at(variety, a.input).size);
      if (best) for (const value of best.values) append(at(this.#filed, best.input), value, rank);
      else this.#general.push(rank);
    }
  }

  /** `file` is how messages name it, and `place` is where the template does. */
  static async load(path: string, file: string, place: Location): Promise<Matrix> {
    let input: Input | undefined;
    try {
      input = await Input.open(path);
      return await Matrix.#read(input, file);
    } catch (error) {
      if (!(error instanceof LadingError)) throw error;
      throw new LadingError(
        error.issues.map((problem) => (problem.file ? problem : { ...place, message: problem.message })),
      );
    } finally {
      await input?.close();
    }
  }

  static async #read(input: Input, file: string): Promise<Matrix> {
    const source = await openSource(input, { totals: false, header: 1 });
    const problems: Issue[] = [];
    const complain = (line: number | undefined, message: string) => problems.push({ file, line, message });
    const columns = source.headings.map((heading) => {
      const [, mark, name = '', weight = '1'] = /^(=?)\s*(.*?)\s*(?:\*\s*(.*))?$/s.exec(heading ?? '') ?? [];
      if (!/^\d+(?:\.\d{1,6})?$/.test(weight) || (mark && weight !== '1')) {
        complain(
          1,
          `${quoted(heading ?? '')} is malformed. An input may end in a weight, as in State*5, and an output starts with =`,
        );
      }
      // In millionths, so that sums of weights are exact.
      return { name, isOutput: mark === '=', weight: Math.round(Number(weight) * 1e6) };
    });
    const [inputs = [], outputs = []] = [false, true].map((isOutput) =>
      columns.filter((column) => column.name && column.isOutput === isOutput),
    );
    if (outputs.length === 0) complain(1, 'The matrix has no output. Start a heading with =, as in =Team');
    const names = outputs.map(({ name }) => looseName(name));
    for (const { name } of outputs.filter((_, i) => names.indexOf(at(names, i)) < i))
      complain(1, `The output ${quoted(name)} comes twice. Keep one`);

    const rules: Rule[] = [];
    for await (const { lines, cells, failures } of source.batches()) {
      for (const { line, message, skipped } of failures) if (!skipped) complain(line, message);
      for (const [row, line] of lines.entries()) {
        const rule: Rule = { weight: 0, conditions: [], outputs: [] };
        for (const [c, column] of columns.entries()) {
          const value = at(cells, row * columns.length + c);
          const cell = shownText(value).trim();
          if (value instanceof TypedValue && value.kind === 'error') complain(line, `${quoted(cell)} ${value.text}`);
          else if (outputs.includes(column)) rule.outputs.push(cell);
          else if (cell !== '') {
            const condition = column.name
              ? conditionOf(cell)
              : `${quoted(cell)} stands under no heading. Give its column one`;
            if (typeof condition === 'string') complain(line, condition);
            else rule.conditions.push([inputs.indexOf(column), condition]);
            rule.weight += column.weight;
          }
        }
        rules.push(rule);
      }
      if (rules.length > MAX_RULES)
        throw new LadingError(
          `The matrix has more than ${figure(MAX_RULES)} rules, which is the limit. Use a lookup in a table`,
        );
    }
    if (problems.length > 0) throw new LadingError(problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
    return new Matrix(
      inputs.map(({ name }) => name),
      outputs.map(({ name }) => name),
      rules,
    );
  }

  valuesOf(output: number): string[] {
    return this.#rules.map(({ outputs }) => at(outputs, output));
  }

  /** The winning rule's outputs, if any rule matches; or the input that could not be read where it would have decided. */
  apply(inputs: Inputs): string[] | undefined | { input: number; misfit: ParseError } {
    let best = this.#rules.length;
    let fault: { input: number; misfit: ParseError } | undefined;
    const tryRules = (ranks: number[] = []) => {
      for (const rank of ranks) {
        if (rank >= best) return;
        let unread: typeof fault;
        const matches = at(this.#rules, rank).conditions.every(([input, condition]) => {
          const verdict = holds(condition, input, inputs);
          if (verdict instanceof ParseError) unread ??= { input, misfit: verdict };
          return verdict !== false;
        });
        if (matches) [best, fault] = [rank, unread];
      }
    };
    for (const [input, filed] of this.#filed.entries()) {
      const value = filed.size > 0 ? inputs(input) : undefined;
      if (typeof value === 'string') tryRules(filed.get(comparable(value)));
    }
    tryRules(this.#general);
    return fault ?? this.#rules[best]?.outputs;
  }
}
