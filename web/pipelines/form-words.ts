// The server words an unfinished step for someone who writes YAML. These say the same of the forms.
import type { DraftProblem } from '../api/answers.js';

const MISSING: Record<string, string> = {
  table: 'Choose a table',
  as: 'Give it a name',
  of: 'Choose what it goes through',
  by: 'Choose the field',
  to: 'Choose a set',
  when: 'Write its condition',
  method: 'Choose a method',
  pipeline: 'Choose a pipeline',
};

const WORDS: [RegExp, string][] = [
  [/^"(?:steps|then|else)" (?:must list a step|is missing\. .*)$/, 'Add a step to it'],
  [/^"search" needs either "table" or "query"$/, 'Choose a table, or else write a query'],
  [/^"import" needs either "template" or "table"$/, 'Choose a template, or else a table'],
  [/^"(?:commit|set)" (?:must be a set's name|is missing\. .*)$/, 'Choose a set'],
  [/^"(?:watch|name)" (?:must be a watch's name|is missing\. .*)$/, 'Choose a watch'],
  [
    /^"from" must be a URL, a path, or .*$|^The step needs "from": .*$/,
    'Give the file: a URL, a path, or an earlier fetch',
  ],
  [/^(".*") must compare with something, .*$/, 'Give the condition on $1 a value'],
  [/^"(?:eq|ne|[gl]te?|in)" must be a (?:value|list), .*$/, 'Give each condition a value'],
  [/^(".*") must be a value, \{from: …\} or \{formula: …\}$/, 'Give $1 a value'],
  [/^"from" must not be empty$/, 'Choose the field that a value comes from'],
  [/^"(?:formula|when)" must not be empty$/, 'Write the formula'],
  [/End with "commit: .*"$/, 'End with a step that commits it'],
  [/^The step needs "fields", since it is in no loop$/, 'Link its fields under Fields, or move it into a loop'],
  [/(?:Add it to|List them under) "fields"$/, 'Link what is needed under Fields'],
];

export function inFormWords(problem: DraftProblem): DraftProblem {
  if (!problem.path) return problem;
  const missing = MISSING[/^"(\w+)" is missing\. It must be text$/.exec(problem.message)?.[1] ?? ''];
  return { ...problem, message: missing ?? WORDS.reduce((text, words) => text.replace(...words), problem.message) };
}
