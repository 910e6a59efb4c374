// The parts that the reports share: issues, changes and tables.

import { columnToShow } from '../../core/remedies.js';
import { figure, quoted } from '../../core/wording.js';
import type { Change, ImportResult, Issue, ResultRow, UndoChange } from '../../index.js';
import { RECORD_OUTCOMES, type RecordOutcome } from '../../targets/outcomes.js';
import { messageWithFlag } from '../remedies.js';
import { escapeControls, type Paint } from '../terminal.js';

export const MAX_SHOWN = 20;

function formatValue(value: string | null): string {
  if (value === null) return '(null)';
  return /^(?:[^\s",→]{1,60}|\(new [^"]+\))$/.test(value) ? value : quoted(value);
}

export function changeLines(
  { line, record, operation, key, fields }: Change | UndoChange,
  paint: Paint,
  origin = `line ${line}`,
): string[] {
  const title = escapeControls(
    [record, ...Object.entries(key).map(([name, value]) => `${name}=${formatValue(value)}`)].join(' '),
  );
  const entries = Object.entries(fields).filter(([name]) => !Object.hasOwn(key, name));
  const place = paint('dim', escapeControls(`(${origin})`));
  if (operation === 'delete') return [`${paint('red', `- ${title}`)} ${place}`];
  if (operation === 'insert') {
    const values = entries.map(([name, { to }]) => escapeControls(`${name}: ${formatValue(to)}`)).join(', ');
    return [`${paint('green', `+ ${title}`)} ${place}`, ...(values ? [`    ${values}`] : [])];
  }
  const pairs = entries.map(
    ([name, { from, to }]) =>
      `    ${escapeControls(name)}: ${paint('red', escapeControls(formatValue(from)))} → ${paint('green', escapeControls(formatValue(to)))}`,
  );
  return [`${paint('yellow', `~ ${title}`)} ${place}`, ...pairs];
}

export function issueLine(issue: Issue, mark: string, paint: Paint): string {
  const { file, line } = issue;
  const column = columnToShow(issue);
  const place = [file, line !== undefined && `line ${line}`, column !== undefined && `column ${quoted(column)}`];
  const where = escapeControls(place.filter(Boolean).join(', '));
  return `${mark} ${where && `${paint('bold', where)}: `}${escapeControls(messageWithFlag(issue))}`;
}

export const errorLines = (errors: Issue[], paint: Paint) =>
  errors.map((error) => issueLine(error, paint('red', '✗'), paint));

export const warningLines = (warnings: Issue[], paint: Paint) =>
  warnings.map((warning) => issueLine(warning, paint('yellow', '!'), paint));

export function countsTable<Counts>(
  records: Record<string, Counts>,
  columns: [head: string, count: keyof Counts][],
  paint: Paint,
): string[] {
  if (Object.keys(records).length === 0) return [];
  const headings = ['', ...columns.map(([heading]) => heading)];
  const rows = Object.entries(records).map(([name, counts]) => [
    escapeControls(name),
    ...columns.map(([, count]) => figure(Number(counts[count] ?? 0))),
  ]);
  const widths = headings.map((_, i) => Math.max(...[headings, ...rows].map((row) => row[i]?.length ?? 0)));
  const layOut = (row: string[]) =>
    `  ${row.map((cell, i) => (i === 0 ? cell.padEnd(widths[i] ?? 0) : cell.padStart(widths[i] ?? 0))).join('  ')}`;
  return [paint('dim', layOut(headings)), ...rows.map(layOut)];
}

const PLAN_HEADINGS: Record<RecordOutcome, string> = {
  inserted: 'to insert',
  updated: 'to update',
  unchanged: 'unchanged',
  upserted: 'to upsert',
};

export function recordsTable(records: ImportResult['records'], isPlan: boolean, paint: Paint): string[] {
  const hasUpserts = Object.values(records).some(({ upserted }) => upserted);
  const outcomes = RECORD_OUTCOMES.filter((outcome) => outcome !== 'upserted' || hasUpserts);
  return countsTable(
    records,
    outcomes.map((outcome) => [isPlan ? PLAN_HEADINGS[outcome] : outcome, outcome]),
    paint,
  );
}

export function aligned(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(escapeControls));
  const widths = cells[0]?.map((_, i) => Math.max(...cells.map((row) => row[i]?.length ?? 0))) ?? [];
  return cells.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function table(headings: string[], rows: string[][], paint: Paint): string[] {
  const [first = '', ...lines] = aligned([headings, ...rows]);
  return [paint('dim', first), ...lines];
}

/** The rows of a preview or results statement. */
export function resultTable(rows: ResultRow[] = [], paint: Paint): string[] {
  const [first] = rows;
  if (!first) return [];
  const lines = table(
    Object.keys(first),
    rows.slice(0, MAX_SHOWN).map((row) => Object.values(row).map((value) => value?.slice(0, 60) ?? '')),
    paint,
  );
  const rest =
    rows.length > MAX_SHOWN ? [paint('dim', `… and ${figure(rows.length - MAX_SHOWN)} more (--json lists them)`)] : [];
  return [...lines, ...rest].map((line) => `  ${line}`);
}
