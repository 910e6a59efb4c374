// What a pipeline did, for people.

import { counted, figure } from '../../core/wording.js';
import type { PipelineProblem, PipelineResult, StepSummary } from '../../index.js';
import { messageWithSetting } from '../remedies.js';
import type { Paint } from '../terminal.js';
import { changeLines, errorLines, MAX_SHOWN, recordsTable, table, warningLines } from './layout.js';

/** Shows the step's label as the issue's location, in place of the file and line. */
export const withStep = ({ step, record, file, line, ...issue }: PipelineProblem): PipelineProblem =>
  step === undefined
    ? { ...issue, file, line }
    : { ...issue, file: record ? `${step}, ${record}` : step, line: file ? undefined : line };

const inPipeline = (issue: PipelineProblem): PipelineProblem => ({
  ...withStep(issue),
  message: messageWithSetting(issue),
  remedy: undefined,
});

export function stepsTable(steps: StepSummary[] = [], paint: Paint): string[] {
  const lines = table(
    ['  step', 'runs', 'calls', 'failed'],
    steps.map(({ label, pipeline, runs, calls, failed }) => [
      `  ${pipeline ? `${pipeline}: ` : ''}${label}`,
      ...[runs, calls, failed].map(figure),
    ]),
    paint,
  );
  return steps.length > 0 ? lines : [];
}

export function pipelineReport(
  { run, status, rows, records, errors, warnings, steps, changes }: PipelineResult,
  paint: Paint,
): string[][] {
  const isPlan = changes !== undefined;
  const failures = steps.reduce((sum, { failed }) => sum + failed, 0);
  const imported = counted(rows.imported, 'row');
  const summary = isPlan
    ? `Plan: ${imported} would be imported${failures > 0 ? `; ${figure(failures)} would fail` : ''}. Nothing was written.`
    : `${status === 'error' ? 'The pipeline failed. It imported' : 'Imported'} ${imported}${failures > 0 ? `; ${figure(failures)} failed` : ''}.`;
  const colour = ({ completed: 'green', partial: 'yellow', error: 'red' } as const)[status];
  return [
    changes?.slice(0, MAX_SHOWN).flatMap((change) => changeLines(change, paint, change.step)) ?? [],
    [
      ...warningLines(warnings.slice(0, MAX_SHOWN).map(inPipeline), paint),
      ...errorLines(errors.slice(0, MAX_SHOWN).map(inPipeline), paint),
    ],
    stepsTable(steps, paint),
    recordsTable(records, isPlan, paint),
    steps.length === 0
      ? [paint(colour, 'Nothing was run.')]
      : [paint(colour, summary), ...(isPlan ? [] : [`Run ${run}`])],
  ];
}
