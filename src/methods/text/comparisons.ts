// A cell is text, so by default Liquid finds 9 above 10, and no cell equal to a number.
import {
  CaseTag,
  type Context,
  defaultOperators,
  type Emitter,
  evalToken,
  type Liquid,
  toValue,
  toValueSync,
} from 'liquidjs';
import { quoted } from '../../core/wording.js';

const PLAIN = /^-?\d+(?:\.\d+)?$/;
/** Such as `1,200`, `$5`, `(3)`, `1e3` or `15%`. */
const NUMBER_LIKE = /^[-+−(\p{Sc}\s]*[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?(?:[-%)\p{Sc}][-%)\p{Sc}\s]*)?$/iu;

const isBlank = (value: unknown) => String(value ?? '').trim() === '';
const isNumberLike = (value: unknown) => typeof value === 'number' || NUMBER_LIKE.test(String(value));

function digitsOf(value: unknown): [whole: string, fraction: string] {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER)
    throw new Error(`${value} has too many digits to be exact. Put it in quotes`);
  const written =
    typeof value === 'number' && String(value).includes('e')
      ? value.toLocaleString('en-US', { maximumSignificantDigits: 21 })
      : String(value);
  if (!PLAIN.test(written))
    throw new Error(`${quoted(written)} is not a plain number, such as 1234.5, so it cannot be compared as one`);
  const [whole = '', fraction = ''] = written.split('.');
  return [whole, fraction];
}

/** Is NaN for a blank, which is neither above nor below anything. */
function order(left: unknown, right: unknown): number {
  const [a, b] = [toValue(left), toValue(right)];
  if (isBlank(a) || isBlank(b)) return Number.NaN;
  if (!isNumberLike(a) && !isNumberLike(b)) return a < b ? -1 : a > b ? 1 : 0;
  const [[wholeA, partA], [wholeB, partB]] = [digitsOf(a), digitsOf(b)];
  return Number(BigInt(wholeA + partA.padEnd(partB.length, '0')) - BigInt(wholeB + partB.padEnd(partA.length, '0')));
}

const original = (name: string, ...operands: [unknown, unknown, Context]): boolean =>
  toValueSync((defaultOperators[name] as (...given: typeof operands) => boolean)(...operands));

/** Two texts are compared as texts, since `007` and `7` can be two codes. */
function equals(left: unknown, right: unknown, context: Context): boolean {
  const both = [toValue(left), toValue(right)];
  return both.some((each) => typeof each === 'number') && both.every(isNumberLike)
    ? order(left, right) === 0
    : original('==', left, right, context);
}

const ordering = (holds: (sign: number) => boolean) => (left: unknown, right: unknown) => holds(order(left, right));

export const operators = {
  ...defaultOperators,
  '<': ordering((sign) => sign < 0),
  '>': ordering((sign) => sign > 0),
  '<=': ordering((sign) => sign <= 0),
  '>=': ordering((sign) => sign >= 0),
  '==': equals,
  '!=': (left: unknown, right: unknown, context: Context) => !equals(left, right, context),
  contains: (left: unknown, right: unknown, context: Context) =>
    Array.isArray(left)
      ? left.some((each) => equals(each, right, context))
      : original('contains', left, right, context),
};

class Case extends CaseTag {
  override *render(context: Context, emitter: Emitter): Generator<unknown, void, unknown> {
    const target = yield this.value.value(context);
    const met = this.branches.filter(({ values }) =>
      values.some((token) => equals(target, toValueSync(evalToken(token, context)), context)),
    );
    const templates = met.length > 0 ? met.flatMap((branch) => branch.templates) : this.elseTemplates;
    yield this.liquid.renderer.renderTemplates(templates, context, emitter);
  }
}

/** `case` and `sort` do not go through the operators. */
export function guardComparisons(liquid: Liquid): void {
  liquid.registerTag('case', Case);
  liquid.registerFilter('sort', function (list: unknown, property?: string) {
    const keyOf = (item: unknown): unknown =>
      property ? toValueSync(this.context.spawn({ item })._get(['item', ...property.split('.')])) : item;
    return [toValue(list) ?? []]
      .flat()
      .map((item) => ({ item, key: keyOf(item) }))
      .sort((a, b) => order(a.key, b.key) || Number(isBlank(a.key)) - Number(isBlank(b.key)))
      .map(({ item }) => item);
  });
}
