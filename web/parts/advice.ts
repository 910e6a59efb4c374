// The library's advice names flags and commands. The app has an input or a setting instead.

/** A message can turn up on any page, so each wording has to hold on all of them. */
const ADVICE: [pattern: RegExp, plain: string][] = [
  [/name it with --date-format \(source\.dateFormat\)/, 'set "Date format"'],
  [/Name the format with --date-format \(source\.dateFormat\)/, 'Set "Date format"'],
  [/give --date-format (\w+) \(source\.dateFormat\)/, 'set "Date format" to $1'],
  [/Name the decimal mark with --decimal \. or --decimal , \(source\.decimal\)/, 'Set "Decimal mark"'],
  [/allow rounding with --round \(round: true\)/, 'have the template allow rounding'],
  [/add --force to append it again/, 'have an administrator import it all the same'],
  [/(Skipped, because .*)\. Add --force to import it all the same$/, '$1'],
  [/Name one with --table, or add --create.*/, 'Choose one from the list, or tick "It is a new table"'],
  [/Name one with --table$/, 'Choose one from the list'],
  [/Name the fields to match by with --key.*/, 'In the editor, set "Match rows to records" under General'],
  [
    /To make it from the file, add --create$/,
    'An administrator can have it made, in a test of the template or an import',
  ],
  [/\. (?:List them with|See which are with): lading .*$/, ''],
];

export const withoutFlags = (message: string) => ADVICE.reduce((text, advice) => text.replace(...advice), message);
