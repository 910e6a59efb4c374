// What people write around a number's digits: signs, brackets, currencies and per cent.

export interface Amount {
  /** Digits and separators, with no sign. */
  digits: string;
  negative: boolean;
  percent: boolean;
  /** The ISO code if the symbol belongs to one currency only, and otherwise the symbol. */
  currency?: string;
}

const MAX_LENGTH = 100;
const PARTS =
  /^([^\d.,]*?|[^\d]*?\p{L}\. ?)((?:\d|[.,]\d)[\d.,' ]*?(?:e[+-]?\d+)?)((?<=[.,])--?)?((?:[^\d.,][^\d]*)?)$/iu;
const CURRENCY_SYMBOL = /^(?:[A-Z]{1,2})?(?![¢])\p{Sc}$|^(?:kr|Kr|Fr|zł|Kč|Ft|lei|Rs|Rp|RM)\.?$|^[円元]$/u;
const ISO_CODE_BY_SYMBOL: Record<string, string> = {
  '€': 'EUR',
  '£': 'GBP',
  US$: 'USD',
  '₹': 'INR',
  zł: 'PLN',
  Kč: 'CZK',
  R$: 'BRL',
};
/** Codes of currencies that are also words, as in `TOP 10`. */
const WORD_LIKE_CODES = /^(?:ALL|TOP|TRY|CUP|PEN|SOS|MOP|GEL|BOB|MAD|RUB|AMD)$/;
/** The signs and brackets that make an amount negative. `#` stands for the digits. */
const NEGATIVE = /^(?:-#|#-|\(#\))$/;

let isoCodes: Set<string> | undefined;

function currencyOf(word: string, text: string): string | undefined {
  if (CURRENCY_SYMBOL.test(word)) return ISO_CODE_BY_SYMBOL[word] ?? word.replace(/\.$/, '');
  isoCodes ??= new Set(Intl.supportedValuesOf('currency'));
  return isoCodes.has(word) && (!WORD_LIKE_CODES.test(word) || /[.,]\d\d\b/.test(text)) ? word : undefined;
}

/** Splits a written amount into its parts. It does not check the digits' grouping. */
export function amountOf(written: string): Amount | undefined {
  if (written.length > MAX_LENGTH) return undefined;
  const text = written
    .replace(/\s+/g, ' ')
    .replace(/[\u2212\u2013]/g, '-')
    .replaceAll('’', "'")
    // Accounting formats write zero as a currency symbol and a dash.
    .replace(/^(\p{Sc}) ?-$|^- ?(\p{Sc})$/u, '$1$2 0');
  const [, before = '', digits, , after = ''] = PARTS.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const words = `${before} ${after}`.match(/[^-+() ]+/g) ?? [];
  const signs = `${before}#${after}`.replace(/[^-+()#]/g, '');
  const [word, another] = words;
  const currency = word === undefined || word === '%' ? undefined : currencyOf(word, text);
  if (another !== undefined || (word !== undefined && word !== '%' && !currency)) return undefined;
  if (!NEGATIVE.test(signs) && signs !== '#' && signs !== '+#') return undefined;
  return { digits: digits.trimEnd(), negative: NEGATIVE.test(signs), percent: word === '%', currency };
}
