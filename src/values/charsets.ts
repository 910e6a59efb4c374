// The characters that the common small character sets lack. Targets turn these into `?`, or refuse the whole load.
const UNSUPPORTED = {
  ascii: /[^\0-\x7f]/u,
  'iso-8859-1': /[^\0-\xff]/u,
  'windows-1252': /[^\0-\x7f\xa0-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]/u,
  bmp: /[^\0-\uffff]/u,
};

export type Charset = keyof typeof UNSUPPORTED;

/** Builds a `TextType.validate` that rejects characters outside the set. `name` is the target's name for the set. */
export function charsetValidator(charset: Charset, name: string): (text: string) => string | undefined {
  return (text) => {
    const char = UNSUPPORTED[charset].exec(text)?.[0];
    return char && `has the character ${char}, which the column's character set (${name}) lacks`;
  };
}
