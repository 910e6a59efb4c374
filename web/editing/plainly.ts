import type { Problem } from '../api/answers.js';

/** The library's advice names flags, which a form does not have. */
const ADVICE: [pattern: RegExp, plain: string][] = [
  [/ Name one with --table, or add --create.*/, ' Choose one from the list, or tick "It is a new table"'],
  [/ Name one with --table$/, ' Choose one from the list'],
  [/ Name the fields to match by with --key.*/, ' Under General, choose how rows are matched to records'],
  [/ To make it from the file, add --create$/, ' To make it, test the template and import its sample'],
];

export const plainly = <Given extends Problem>(problem: Given): Given => ({
  ...problem,
  message: ADVICE.reduce((message, [pattern, plain]) => message.replace(pattern, plain), problem.message),
});
