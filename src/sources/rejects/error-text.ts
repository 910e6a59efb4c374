// The start of `_error`. The file's sender reads it, and can change the file but none of the import's settings.
import type { Issue } from '../../core/errors.js';
import type { RemedySetting } from '../../core/remedies.js';

/** The change to the file that makes a setting unnecessary. For the other settings, the message has all the advice. */
const FILE_CHANGES: Partial<Record<RemedySetting, string>> = {
  dateFormat: 'Write the date as year-month-day, with four digits for the year',
  decimal: 'Write the number without thousands separators',
  round: 'Write it without the extra digits',
  timezone: 'Write the time with its offset from UTC, such as +01:00',
};

type Described = Pick<Issue, 'column' | 'message' | 'remedy' | 'choices'>;

function adviceFor({ remedy, choices = [] }: Described): string | undefined {
  if (choices.length > 0) return `Write it as ${choices.map(({ plain }) => plain).join(' or ')}`;
  return remedy && FILE_CHANGES[remedy.setting];
}

/** The column, the cause, and what the sender can do. It contains the message unchanged, which helps to match a row that has lost its tag. */
export function describeForSender(issue: Described): string {
  const { column, message } = issue;
  const cause = column ? `${column}: ${message}` : message;
  const advice = adviceFor(issue);
  return advice ? `${cause}${/[.?]$/.test(cause) ? '' : '.'} ${advice}` : cause;
}
