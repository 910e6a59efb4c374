export const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
const ENGLISH = MONTH_NAMES.map((name) => name.toLowerCase());
const LANGUAGES = ['de', 'fr', 'es', 'it', 'pt', 'nl', 'sv', 'da'];

let translations: [name: string, month: number][] | undefined;

function namesIn(language: string): [string, number][] {
  return (['long', 'short'] as const).flatMap((month) => {
    const { format } = new Intl.DateTimeFormat(language, { month, timeZone: 'UTC' });
    return ENGLISH.map((_, i): [string, number] => [format(Date.UTC(2000, i)).toLowerCase(), i + 1]);
  });
}

/** The month that a name or its start stands for, in English or one of `LANGUAGES`. NaN unless exactly one month fits. */
export function monthOf(written: string): number {
  const name = written.toLowerCase();
  const english = ENGLISH.findIndex((each) => each.startsWith(name));
  if (english >= 0) return english + 1;
  translations ??= [...LANGUAGES.flatMap(namesIn), ['mrz', 3]];
  const [month, another] = new Set(translations.filter(([each]) => each.startsWith(name)).map(([, number]) => number));
  return month !== undefined && another === undefined ? month : Number.NaN;
}
