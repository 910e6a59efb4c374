// A run's result, for people.
import type { Change, ImportResult, PlanResult, Problem, ResultRow, UndoChange } from '../index.js';
import { counted, figure, quoted } from '../wording.js';
import { harmless, type Paint } from './terminal.js';

export const MOST_SHOWN = 20;

function shown(value: string | null): string {
  if (value === null) return '(null)';
  return /^(?:[^\s",→]{1,60}|\(new [^"]+\))$/.test(value) ? value : quoted(value);
}

export function changeLines(
  { line, record, operation, key, fields }: Change | UndoChange,
  paint: Paint,
  origin = `line ${line}`,
): string[] {
  const title = harmless([record, ...Object.entries(key).map(([name, value]) => `${name}=${shown(value)}`)].join(' '));
  const entries = Object.entries(fields).filter(([name]) => !Object.hasOwn(key, name));
  const place = paint('dim', harmless(`(${origin})`));
  if (operation === 'delete') return [`${paint('red', `- ${title}`)} ${place}`];
  if (operation === 'insert') {
    const values = entries.map(([name, { to }]) => harmless(`${name}: ${shown(to)}`)).join(', ');
    return [`${paint('green', `+ ${title}`)} ${place}`, ...(values ? [`    ${values}`] : [])];
  }
  const pairs = entries.map(
    ([name, { from, to }]) =>
      `    ${harmless(name)}: ${paint('red', harmless(shown(from)))} → ${paint('green', harmless(shown(to)))}`,
  );
  return [`${paint('yellow', `~ ${title}`)} ${place}`, ...pairs];
}

export function problemLine({ file, line, column, message }: Problem, mark: string, paint: Paint): string {
  const place = [
    file,
    line !== undefined && `line ${line}`,
    column !== undefined && !message.includes(`olumn ${quoted(column)}`) && `column ${quoted(column)}`,
  ];
  const where = harmless(place.filter(Boolean).join(', '));
  return `${mark} ${where && `${paint('bold', where)}: `}${harmless(message)}`;
}

export function countsTable<Counts>(
  records: Record<string, Counts>,
  columns: [head: string, count: keyof Counts][],
  paint: Paint,
): string[] {
  if (Object.keys(records).length === 0) return [];
  const heads = ['', ...columns.map(([head]) => head)];
  const rows = Object.entries(records).map(([name, counts]) => [
    harmless(name),
    ...columns.map(([, count]) => figure(Number(counts[count] ?? 0))),
  ]);
  const widths = heads.map((_, i) => Math.max(...[heads, ...rows].map((row) => row[i]?.length ?? 0)));
  const layOut = (row: string[]) =>
    `  ${row.map((cell, i) => (i === 0 ? cell.padEnd(widths[i] ?? 0) : cell.padStart(widths[i] ?? 0))).join('  ')}`;
  return [paint('dim', layOut(heads)), ...rows.map(layOut)];
}

export function recordsTable(records: ImportResult['records'], isPlan: boolean, paint: Paint): string[] {
  const upserted: [string, 'upserted'] = [isPlan ? 'to upsert' : 'upserted', 'upserted'];
  return countsTable(
    records,
    [
      [isPlan ? 'to insert' : 'inserted', 'inserted'],
      [isPlan ? 'to update' : 'updated', 'updated'],
      ['unchanged', 'unchanged'],
      ...(Object.values(records).some(({ upserted }) => upserted) ? [upserted] : []),
    ],
    paint,
  );
}

export function aligned(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(harmless));
  const widths = cells[0]?.map((_, i) => Math.max(...cells.map((row) => row[i]?.length ?? 0))) ?? [];
  return cells.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** The rows of a preview or results statement. */
export function resultTable(rows: ResultRow[] = [], paint: Paint): string[] {
  const [first] = rows;
  if (!first) return [];
  const [heads = '', ...lines] = aligned([
    Object.keys(first),
    ...rows.slice(0, MOST_SHOWN).map((row) => Object.values(row).map((value) => value?.slice(0, 60) ?? '')),
  ]);
  const rest =
    rows.length > MOST_SHOWN
      ? [paint('dim', `… and ${figure(rows.length - MOST_SHOWN)} more (--json lists them)`)]
      : [];
  return [paint('dim', heads), ...lines, ...rest].map((line) => `  ${line}`);
}

function nextSteps({ run, rows }: ImportResult, paint: Paint): string {
  return paint(
    'dim',
    `Run ${run}${rows.failed > 0 ? `. For the failed rows: lading show ${run} --rejects rejects.csv` : ''}`,
  );
}

/** Rows mode and a service keep what they have saved, however the run ends. Only a run that got to send counts what it upserted. */
const hasSent = ({ records, mode }: ImportResult, isPlan: boolean) =>
  mode === 'rows' || (!isPlan && Object.values(records).some(({ upserted }) => upserted !== undefined));

function verdict(result: ImportResult, isPlan: boolean, paint: Paint): string {
  const { status, rows, calls } = result;
  if (status === 'queued') return `Queued as run ${result.run}, for lading worker or lading serve to do.`;
  const { read, imported, failed, skipped } = rows;
  const failures =
    (failed === 0 ? '' : `; ${figure(failed)} ${isPlan ? 'would fail' : 'failed'}`) +
    (skipped === 0 ? '' : `; ${figure(skipped)} skipped`);
  const isStopped = status !== 'completed' && status !== 'partial';
  if (isStopped && !hasSent(result, isPlan)) {
    const every = failed > 0 && failed === read ? `Every row ${isPlan ? 'would fail' : 'failed'}. ` : '';
    return paint('red', `${every}Nothing was written.`);
  }
  const share = imported === read ? counted(read, 'row') : `${figure(imported)} of ${counted(read, 'row')}`;
  const cost = calls === undefined ? '' : ` in ${counted(calls, 'call')}`;
  const sentence = isPlan
    ? `Plan: ${share} would be imported${cost}${failures}. Nothing was written.`
    : `Imported ${share}${cost}${failures}.`;
  return paint(isStopped ? 'red' : failed === 0 ? 'green' : 'yellow', sentence);
}

/** Gives the report's sections. A template that `isDetected` is worth a line. */
export function report(result: ImportResult | PlanResult, paint: Paint, isDetected = false): string[][] {
  const { status, rows, records, errors, warnings, workflow } = result;
  const isPlan = 'changes' in result;
  const more = (count: number, what: string) =>
    count > 0 ? [paint('dim', `… and ${figure(count)} more ${what} (--json lists the first 100)`)] : [];
  const changes = isPlan ? result.changes.slice(0, MOST_SHOWN) : [];
  const changed = isPlan
    ? Object.values(records).reduce((sum, { inserted, updated }) => sum + inserted + updated, 0)
    : 0;
  const listed = errors.slice(0, MOST_SHOWN);
  const listedRows = listed.filter(({ file, line }) => line !== undefined && file === undefined).length;
  const landed = status === 'completed' || status === 'partial' || hasSent(result, isPlan);

  return [
    result.template && isDetected ? [paint('dim', harmless(`Template: ${result.template}`))] : [],
    [...changes.flatMap((change) => changeLines(change, paint)), ...more(changed - changes.length, 'to change')],
    [
      ...warnings.slice(0, MOST_SHOWN).map((warning) => problemLine(warning, paint('yellow', '!'), paint)),
      ...more(warnings.length - MOST_SHOWN, 'warnings'),
      ...listed.map((error) => problemLine(error, paint('red', '✗'), paint)),
      ...more(rows.failed - listedRows, 'failed'),
    ],
    resultTable(isPlan ? result.preview : result.results, paint),
    landed ? recordsTable(records, isPlan, paint) : [],
    [
      verdict(result, isPlan, paint),
      ...(landed && !isPlan ? [nextSteps(result, paint)] : []),
      ...(workflow ? [paint('dim', harmless(`Workflow ${workflow.pipeline}: ${workflow.status}`))] : []),
    ],
  ];
}
