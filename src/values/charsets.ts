// The characters that the common small character sets lack. Targets turn these into `?`, or refuse the whole load.
const LACKING = {
  ascii: /[^\0-\x7f]/u,
  'iso-8859-1': /[^\0-\xff]/u,
  'windows-1252': /[^\0-\x7f\xa0-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]/u,
  bmp: /[^\0-\uffff]/u,
};

export type Charset = keyof typeof LACKING;

/** Gives an objection to any text with a character outside the repertoire. `name` is the target's word for it. */
export function charsetValidator(repertoire: Charset, name: string): (text: string) => string | undefined {
  return (text) => {
    const char = LACKING[repertoire].exec(text)?.[0];
    return char && `has the character ${char}, which the column's character set (${name}) lacks`;
  };
}
