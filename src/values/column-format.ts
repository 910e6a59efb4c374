// How one column writes its numbers and dates, as far as its values have shown.
import { quoted } from '../core/wording.js';
import type { Notation } from './types.js';

export type Mark = '.' | ',';
export type Order = 'day first' | 'month first';

/** What a column has settled. */
export interface DetectedFormat {
  mark?: Mark;
  order?: Order;
}

/** Something that some values prove, and that others need before they can be read. */
class FormatChoice<Answer> {
  value: Answer | undefined;
  /** The value that gave the answer, and the first that proves another. */
  proof: string | undefined;
  objection: string | undefined;
  /** The first value that needed the answer before there was one. */
  ambiguousText: string | undefined;

  constructor(
    readonly stated: Answer | undefined,
    readonly learns: boolean,
  ) {
    this.value = stated;
  }

  observe(answer: Answer, text: string): void {
    if (!this.learns || answer === this.value) return;
    if (this.value === undefined) [this.value, this.proof] = [answer, text];
    else this.objection ??= text;
  }

  resolveFor(text: string): Answer | undefined {
    if (this.value === undefined && this.learns) this.ambiguousText ??= text;
    return this.value;
  }

  get isPending(): boolean {
    return this.value === undefined && this.ambiguousText !== undefined;
  }
}

export const NAME_THE_MARK = 'Name the decimal mark with --decimal . or --decimal , (source.decimal)';
export const nameTheFormat = (text: string, year = 'YYYY') => {
  const gap = /[-/.]/.exec(text)?.[0] ?? '/';
  const examples = /[a-z]{3}/i.test(text)
    ? ['DD', 'MMM', year].join(gap === '/' ? ' ' : gap)
    : `${['DD', 'MM', year].join(gap)} or ${['MM', 'DD', year].join(gap)}`;
  return `Name the format with --date-format (source.dateFormat), such as ${examples}`;
};

export class ColumnFormat {
  readonly mark: FormatChoice<Mark>;
  readonly order: FormatChoice<Order>;
  readonly currency: FormatChoice<string>;
  /** No value proves a century. */
  readonly century: FormatChoice<never>;
  /** Texts that a template wrote into the column. Its own numbers have a point, so beside decimal commas these could be either. */
  readonly templateTexts = new Set<string>();

  /** Unless it `remembers`, each value is read by itself, and one that could be read in two ways does not fit. */
  constructor({ decimal }: Notation = {}, remembers = true) {
    this.mark = new FormatChoice(decimal, remembers);
    this.order = new FormatChoice<Order>(undefined, remembers);
    this.currency = new FormatChoice<string>(undefined, remembers);
    this.century = new FormatChoice<never>(undefined, remembers);
  }

  /** A value could not be read, and a later one may yet tell how. */
  get isPending(): boolean {
    return this.mark.isPending || this.order.isPending;
  }

  /** Whether a value has had to wait for an answer that has come since. Each wait is told of once. */
  takeResolved(): boolean {
    const answered = [this.mark, this.order].filter(
      ({ value: answer, ambiguousText: doubt }) => answer && doubt !== undefined,
    );
    for (const question of answered) question.ambiguousText = undefined;
    return answered.length > 0;
  }

  get detected(): DetectedFormat {
    return { mark: this.mark.value, order: this.order.value };
  }

  /** Why the column cannot be read without a guess. Ask once all of it has been seen. */
  get ambiguity(): { value: string; message: string } | undefined {
    const { mark, order, currency, century } = this;
    const both = ({ proof = '', objection = '' }) => `${quoted(proof)} and ${quoted(objection)}`;
    const say = (value: string, message: string) => ({ value, message });
    if (mark.objection) return say(mark.objection, `${both(mark)} have different decimal marks. ${NAME_THE_MARK}`);
    if (mark.isPending && mark.ambiguousText) {
      const cause = `The mark in ${quoted(mark.ambiguousText)} could start the decimals or group thousands`;
      return say(mark.ambiguousText, `${cause}, and the column does not settle which. ${NAME_THE_MARK}`);
    }
    if (currency.objection) {
      const remedy = 'Put the currency in a column of its own, or convert the amounts';
      return say(currency.objection, `${both(currency)} are in different currencies. ${remedy}`);
    }
    if (century.ambiguousText)
      return say(
        century.ambiguousText,
        `${quoted(century.ambiguousText)} has a two-digit year. ${nameTheFormat(century.ambiguousText, 'YY')}`,
      );
    if (order.objection)
      return say(
        order.objection,
        `${both(order)} have day and month in different orders. ${nameTheFormat(order.objection)}`,
      );
    if (order.isPending && order.ambiguousText) {
      const cause = `${quoted(order.ambiguousText)} could have the day or the month first, and the column does not settle which`;
      return say(order.ambiguousText, `${cause}. ${nameTheFormat(order.ambiguousText)}`);
    }
    return undefined;
  }
}
