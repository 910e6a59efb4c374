// An import's or a plan's result, for people.

import { counted, figure } from '../../core/wording.js';
import type { ImportResult, PlanResult } from '../../index.js';
import { escapeControls, type Paint } from '../terminal.js';
import { changeLines, errorLines, MAX_SHOWN, recordsTable, resultTable, warningLines } from './layout.js';

function nextSteps({ run, rows }: ImportResult, paint: Paint): string {
  return paint(
    'dim',
    `Run ${run}${rows.failed > 0 ? `. For the failed rows: lading show ${run} --rejects rejects.csv` : ''}`,
  );
}

/** Rows mode and services keep what they saved, however the run ends. `upserted` is set only once a run has begun to send. */
const keepsPartialWrites = ({ records, mode }: ImportResult, isPlan: boolean) =>
  mode === 'rows' || (!isPlan && Object.values(records).some(({ upserted }) => upserted !== undefined));

function summaryLine(result: ImportResult, isPlan: boolean, paint: Paint): string {
  const { status, rows, calls } = result;
  if (status === 'queued') return `Queued as run ${result.run}, for lading worker or lading serve to do.`;
  const { read, imported, failed, skipped } = rows;
  const failures =
    (failed === 0 ? '' : `; ${figure(failed)} ${isPlan ? 'would fail' : 'failed'}`) +
    (skipped === 0 ? '' : `; ${figure(skipped)} skipped`);
  const isStopped = status !== 'completed' && status !== 'partial';
  if (isStopped && !keepsPartialWrites(result, isPlan)) {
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

/** If the template `isDetected`, and was not named, the report starts with its name. */
export function importReport(result: ImportResult | PlanResult, paint: Paint, isDetected = false): string[][] {
  const { status, rows, records, errors, warnings, workflow } = result;
  const isPlan = 'changes' in result;
  const more = (count: number, what: string) =>
    count > 0 ? [paint('dim', `… and ${figure(count)} more ${what} (--json lists the first 100)`)] : [];
  const changes = isPlan ? result.changes.slice(0, MAX_SHOWN) : [];
  const changed = isPlan
    ? Object.values(records).reduce((sum, { inserted, updated }) => sum + inserted + updated, 0)
    : 0;
  const listed = errors.slice(0, MAX_SHOWN);
  const listedRows = listed.filter(({ file, line }) => line !== undefined && file === undefined).length;
  const hasWritten = status === 'completed' || status === 'partial' || keepsPartialWrites(result, isPlan);

  return [
    result.template && isDetected ? [paint('dim', escapeControls(`Template: ${result.template}`))] : [],
    [...changes.flatMap((change) => changeLines(change, paint)), ...more(changed - changes.length, 'to change')],
    [
      ...warningLines(warnings.slice(0, MAX_SHOWN), paint),
      ...more(warnings.length - MAX_SHOWN, 'warnings'),
      ...errorLines(listed, paint),
      ...more(rows.failed - listedRows, 'failed'),
    ],
    resultTable(isPlan ? result.preview : result.results, paint),
    hasWritten ? recordsTable(records, isPlan, paint) : [],
    [
      summaryLine(result, isPlan, paint),
      ...(hasWritten && !isPlan ? [nextSteps(result, paint)] : []),
      ...(workflow ? [paint('dim', escapeControls(`Workflow ${workflow.pipeline}: ${workflow.status}`))] : []),
    ],
  ];
}
