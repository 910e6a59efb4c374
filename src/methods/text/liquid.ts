// Text and HTML templates. A template is parsed once, and a row's values only ever go into it as data.
import { Liquid, type Template, toValueSync } from 'liquidjs';
import { messageOf } from '../../core/errors.js';
import { quoted } from '../../core/wording.js';
import { RowError } from '../../mapping/rows/input-reader.js';
import { readerFor } from '../../values/readers.js';
import { ParseError } from '../../values/types.js';
import type { RowView } from '../row-view.js';
import { guardComparisons, operators } from './comparisons.js';
import { escapeOnce, type Handler, OutputValue } from './escaping.js';
import { guardJson } from './json.js';
import { literalsOf, reportUnfilledPlaceholders } from './unfilled.js';

export type Markup = 'text' | 'html' | 'json';

export const markupOf = (file: string): Markup =>
  /\.(?:x?html?|xml|svg)(?:\.liquid)?$/i.test(file) ? 'html' : /\.json(?:\.liquid)?$/i.test(file) ? 'json' : 'text';

const ARITHMETIC = [
  'plus',
  'minus',
  'times',
  'divided_by',
  'modulo',
  'round',
  'ceil',
  'floor',
  'abs',
  'at_least',
  'at_most',
];
const DATES = ['date', 'date_to_xmlschema', 'date_to_rfc822', 'date_to_string', 'date_to_long_string'];
/** The digits that a JavaScript number keeps exactly. */
const DIGITS = 15;
const MAX_MILLISECONDS = 10_000;

function plainNumber(value: unknown): unknown {
  const written = String(value);
  if (typeof value === 'number' || (/^-?\d+(?:\.\d+)?$/.test(written) && written.replace(/\D/g, '').length <= DIGITS))
    return value;
  throw new Error(`${quoted(written)} is not a plain number of up to ${DIGITS} digits, such as 1234.5`);
}

function instantOf(value: unknown): unknown {
  if (value === '' || value === 'now' || value === 'today') return value;
  const read =
    /^\d{4}-/.test(String(value)) &&
    readerFor({ kind: 'datetime', fractionDigits: 9, utcSuffix: 'Z' }, {})(String(value));
  if (read && !(read instanceof ParseError)) return read.replace(' ', 'T');
  throw new Error(`${quoted(String(value))} is not a date written as 2025-03-09`);
}

/** By default, Liquid takes `1,234.50` for 0, guesses at `03/04/2025`, and moves times with the machine's zone. */
function guardFilters(liquid: Liquid): void {
  const original = (name: string) => liquid.filters[name] as Handler;
  for (const [name, filter] of ARITHMETIC.map((each) => [each, original(each)] as const)) {
    liquid.registerFilter(name, function (value, ...rest) {
      const operands = rest.map((each) => (typeof each === 'boolean' ? each : plainNumber(each)));
      const result = Number(filter.call(this, plainNumber(value), ...operands));
      if (!Number.isFinite(result)) throw new Error(`${name} gives no number`);
      return Number(result.toPrecision(DIGITS));
    });
  }
  const sum = original('sum');
  liquid.registerFilter('sum', function (list, property) {
    const terms = property ? toValueSync(original('map').call(this, list, property)) : list;
    return Number(toValueSync(sum.call(this, [terms].flat().map(plainNumber))).toPrecision(DIGITS));
  });
  for (const [name, filter] of DATES.map((each) => [each, original(each)] as const)) {
    liquid.registerFilter(name, function (value, ...rest) {
      return filter.call(this, instantOf(value), ...rest);
    });
  }
}

export class TextTemplate {
  readonly #liquid: Liquid;
  readonly #parsed: Template[];
  readonly #variables: string[];
  readonly #literals: string[];

  /** Throws if it is malformed. What it includes is found in `folder`. */
  constructor(
    source: string,
    readonly name: string,
    markup: Markup,
    folder: string,
  ) {
    const liquid = new Liquid({
      root: folder,
      // Otherwise a value could choose the file to include.
      dynamicPartials: false,
      cache: true,
      // Liquid passes this object to the emitter, which escapes it.
      outputEscape:
        markup === 'text' ? undefined : (value: unknown) => new OutputValue(value, markup) as unknown as string,
      operators,
      strictFilters: true,
      jsTruthy: true,
      ownPropertyOnly: true,
      timezoneOffset: 0,
      locale: 'en-US',
      renderLimit: MAX_MILLISECONDS,
    });
    // These write a value without escaping it.
    if (markup !== 'text') for (const tag of ['echo', 'cycle']) delete liquid.tags[tag];
    guardFilters(liquid);
    guardComparisons(liquid);
    if (markup !== 'text') escapeOnce(liquid, markup);
    if (markup === 'json') guardJson(liquid);
    this.#liquid = liquid;
    this.#parsed = liquid.parse(source);
    this.#variables = liquid.globalVariablesSync(this.#parsed);
    this.#literals = literalsOf(this.#parsed);
  }

  bind(view: RowView): (row: number) => string | RowError {
    reportUnfilledPlaceholders(this.#literals, this.name, view);
    const columns = this.#variables.map((name) => [name, view.column(name, `${this.name} uses`)] as const);
    return (row) => {
      try {
        return this.#liquid.renderSync(
          this.#parsed,
          Object.fromEntries(columns.map(([name, { text }]) => [name, text(row)])),
        );
      } catch (error) {
        return new RowError(
          `${this.name} cannot be filled in: ${messageOf(error)}`,
          undefined,
          undefined,
          'method_failed',
        );
      }
    };
  }
}
