// How one column writes its numbers and dates, as far as its values have shown.
import { quoted } from '../core/wording.js';
import type { Notation } from './types.js';

export type Mark = '.' | ',';
export type Order = 'day first' | 'month first';

/** What a column has settled. */
export interface Settled {
  mark?: Mark;
  order?: Order;
}

/** Something that some values prove, and that others need before they can be read. */
class Question<Answer> {
  answer: Answer | undefined;
  /** The value that gave the answer, and the first that proves another. */
  proof: string | undefined;
  objection: string | undefined;
  /** The first value that needed the answer before there was one. */
  doubt: string | undefined;

  constructor(
    readonly stated: Answer | undefined,
    readonly remembers: boolean,
  ) {
    this.answer = stated;
  }

  prove(answer: Answer, text: string): void {
    if (!this.remembers || answer === this.answer) return;
    if (this.answer === undefined) [this.answer, this.proof] = [answer, text];
    else this.objection ??= text;
  }

  ask(text: string): Answer | undefined {
    if (this.answer === undefined && this.remembers) this.doubt ??= text;
    return this.answer;
  }

  get isOpen(): boolean {
    return this.answer === undefined && this.doubt !== undefined;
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
  readonly mark: Question<Mark>;
  readonly order: Question<Order>;
  readonly currency: Question<string>;
  /** No value proves a century. */
  readonly century: Question<never>;
  /** Texts that a template wrote into the column. Its own numbers have a point, so beside decimal commas these could be either. */
  readonly foreign = new Set<string>();

  /** Unless it `remembers`, each value is read by itself, and one that could be read in two ways does not fit. */
  constructor({ decimal }: Notation = {}, remembers = true) {
    this.mark = new Question(decimal, remembers);
    this.order = new Question<Order>(undefined, remembers);
    this.currency = new Question<string>(undefined, remembers);
    this.century = new Question<never>(undefined, remembers);
  }

  /** A value could not be read, and a later one may yet tell how. */
  get isOpen(): boolean {
    return this.mark.isOpen || this.order.isOpen;
  }

  /** Whether a value has had to wait for an answer that has come since. Each wait is told of once. */
  takeAnswered(): boolean {
    const answered = [this.mark, this.order].filter(({ answer, doubt }) => answer && doubt !== undefined);
    for (const question of answered) question.doubt = undefined;
    return answered.length > 0;
  }

  get settled(): Settled {
    return { mark: this.mark.answer, order: this.order.answer };
  }

  /** Why the column cannot be read without a guess. Ask once all of it has been seen. */
  get ambiguity(): { value: string; message: string } | undefined {
    const { mark, order, currency, century } = this;
    const both = ({ proof = '', objection = '' }) => `${quoted(proof)} and ${quoted(objection)}`;
    const say = (value: string, message: string) => ({ value, message });
    if (mark.objection) return say(mark.objection, `${both(mark)} have different decimal marks. ${NAME_THE_MARK}`);
    if (mark.isOpen && mark.doubt) {
      const cause = `The mark in ${quoted(mark.doubt)} could start the decimals or group thousands`;
      return say(mark.doubt, `${cause}, and the column does not settle which. ${NAME_THE_MARK}`);
    }
    if (currency.objection) {
      const remedy = 'Put the currency in a column of its own, or convert the amounts';
      return say(currency.objection, `${both(currency)} are in different currencies. ${remedy}`);
    }
    if (century.doubt)
      return say(century.doubt, `${quoted(century.doubt)} has a two-digit year. ${nameTheFormat(century.doubt, 'YY')}`);
    if (order.objection)
      return say(
        order.objection,
        `${both(order)} have day and month in different orders. ${nameTheFormat(order.objection)}`,
      );
    if (order.isOpen && order.doubt) {
      const cause = `${quoted(order.doubt)} could have the day or the month first, and the column does not settle which`;
      return say(order.doubt, `${cause}. ${nameTheFormat(order.doubt)}`);
    }
    return undefined;
  }
}
