// Words an issue's remedy as a control of the app.
import { describeIssue, type RemedySetting } from '../../src/core/remedies.js';
import type { Issue, Remedy } from '../api/types.js';

const inTemplate = (label: string) => `set "${label}" in the template`;

/** An issue can show on any page, so each instruction must be true on all of them. */
const INSTRUCTIONS: Partial<Record<RemedySetting, string>> = {
  dateFormat: 'set "Date format"',
  decimal: 'set "Decimal mark"',
  columns: inTemplate('Names of the columns'),
  delimiter: inTemplate('Delimiter'),
  encoding: inTemplate('Encoding'),
  format: inTemplate('Format'),
  header: inTemplate('Headings'),
  key: inTemplate('Match rows to records'),
  lockTimeout: inTemplate('Longest wait for another import'),
  mode: inTemplate('Rows are written'),
  nulls: inTemplate('Texts that clear a field'),
  params: inTemplate('Default values'),
  path: inTemplate('Path to the items'),
  sheet: inTemplate('Sheet'),
  timezone: inTemplate('Time zone'),
  totals: inTemplate('A last row that starts with Total'),
  round: 'have the template allow rounding',
  create: 'have an administrator tick the box that makes the table',
  override: 'have an administrator tick "Import it all the same"',
  reopen: 'clear "Completed"',
  sample: 'add a sample',
  table: 'choose it under "Table"',
  template: 'choose it under "Template"',
};

/** These take a value that the user types. The other controls are lists and boxes, with labels of their own. */
const TYPED: RemedySetting[] = ['dateFormat', 'encoding', 'sheet'];

type Described = Pick<Issue, 'message' | 'remedy' | 'code'>;

/** The codes of a whole file that the import page can override. The page of a run has no such box for its rows. */
const OVERRIDABLE: (Issue['code'] | undefined)[] = [
  'already_imported',
  'concurrent_run',
  'partial_file',
  'run_purged',
  'stale_file',
];

function instructionFor({ setting, value }: Remedy, code: Issue['code'] | undefined): string | undefined {
  if (setting === 'override' && !OVERRIDABLE.includes(code)) return undefined;
  const instruction = INSTRUCTIONS[setting];
  return instruction && value && TYPED.includes(setting) ? `${instruction} to ${value}` : instruction;
}

/** The message with its remedy. A remedy that the app has no control for is left out. */
export function describe({ message, remedy, code }: Partial<Described> = {}): string {
  // The server's message for this names a command.
  if (code === 'run_not_found') return 'There is no run with this id. Look for it under Runs';
  const instruction = remedy && instructionFor(remedy, code);
  return describeIssue({ message: message ?? '', remedy: instruction ? remedy : undefined }, () => instruction ?? '');
}

export const suggests = (issue: Partial<Described> | undefined, ...settings: RemedySetting[]) =>
  settings.some((setting) => issue?.remedy?.setting === setting);
