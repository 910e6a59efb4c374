const ENGLISH = 'january february march april may june july august september october november december'.split(' ');
const LANGUAGES = ['de', 'fr', 'es', 'it', 'pt', 'nl', 'sv', 'da'];

let others: [name: string, month: number][] | undefined;

function namesIn(language: string): [string, number][] {
  return (['long', 'short'] as const).flatMap((month) => {
    const { format } = new Intl.DateTimeFormat(language, { month, timeZone: 'UTC' });
    return ENGLISH.map((_, i): [string, number] => [format(Date.UTC(2000, i)).toLowerCase(), i + 1]);
  });
}

/** The month that a name or its start stands for, in English or a neighbouring language. NaN unless there is just one. */
export function monthOf(written: string): number {
  const name = written.toLowerCase();
  const english = ENGLISH.findIndex((each) => each.startsWith(name));
  if (english >= 0) return english + 1;
  others ??= [...LANGUAGES.flatMap(namesIn), ['mrz', 3]];
  const [month, another] = new Set(others.filter(([each]) => each.startsWith(name)).map(([, number]) => number));
  return month !== undefined && another === undefined ? month : Number.NaN;
}
