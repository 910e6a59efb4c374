// Formats that make a code of a number, such as a ZIP code or a phone number, whose zeros and dashes are part of it.

/** Takes a number in plain notation. Gives nothing for one that the format would round, or shows as an amount. */
export type CodeFormatter = (text: string) => string | undefined;

const isDigit = (token: string) => token === '0' || token === '#';

function literalOf(token: string): string {
  if (token.startsWith('"')) return token.replaceAll('"', '');
  if (token.startsWith('\\')) return token.slice(1);
  return /^[[_*]/.test(token) ? '' : token;
}

function sectionFormatter(section: string[]): CodeFormatter | undefined {
  const shape = section.map((token) => (/^[0#.,%?/@e]$/i.test(token) ? token : literalOf(token) && '-')).join('');
  const [, whole = '', decimals = ''] = /^-*([0#](?:[-0#]*[0#])?)(?:\.(0+))?-*$/.exec(shape) ?? [];
  const first = section.findIndex(isDigit);
  // People also restore a lost zero by writing it before the number, as in `\0#`.
  const pads = /0./.test(whole) || (whole !== '' && /\d/.test(section.slice(0, first).map(literalOf).join('')));
  const groupsThousands = /^#{1,3}(-###)*-##0$/.test(whole);
  const isMoney = section.some((token) => /^\[\$[^-]|^[^[_*]*\p{Sc}/u.test(token));
  if (groupsThousands || isMoney || !(pads || whole.includes('-'))) return undefined;

  return (text) => {
    const [, integer, fraction = ''] = /^(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
    if (integer === undefined || fraction.length > decimals.length) return undefined;
    const digits = [...((integer === '0' ? '' : integer) + fraction.padEnd(decimals.length, '0'))];
    return section.reduceRight((shown, token, i) => {
      if (!isDigit(token)) return literalOf(token) + shown;
      // The first place takes all the digits that the others had no room for.
      const taken = digits.splice(i === first ? 0 : -1).join('');
      return (taken || (token === '0' ? '0' : '')) + shown;
    }, '');
  };
}

/** The test that a section such as `[<=9999999]###-####` puts to a number. */
function conditionOf(section: string[]): ((value: number) => boolean) | undefined {
  const [, signs, bound] = section.map((token) => /^\[([<>=]+)(.+)\]$/.exec(token)).find(Boolean) ?? [];
  if (signs === undefined) return undefined;
  return (value) => signs.includes(value < Number(bound) ? '<' : value > Number(bound) ? '>' : '=');
}

/** Takes the tokens of each section of a format. Gives nothing unless the format is for codes. */
export function codeFormatterOf(sections: string[][]): CodeFormatter | undefined {
  const layouts = sections.map(sectionFormatter);
  if (!layouts.some(Boolean)) return undefined;
  const conditions = sections.map(conditionOf);
  if (conditions.some(Boolean))
    return (text) => layouts[conditions.findIndex((holds) => holds?.(Number(text)) ?? true)]?.(text);
  // Without conditions, the sections are for positive numbers, negative numbers and zero.
  return (text) => {
    if (!text.startsWith('-')) return layouts[text === '0' && sections.length > 2 ? 2 : 0]?.(text);
    const shown = sections.length === 1 ? layouts[0]?.(text.slice(1)) : undefined;
    return shown && `-${shown}`;
  };
}
