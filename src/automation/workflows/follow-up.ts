// The pipeline that follows an import: its workflow, or the one for a failure.

import { dirname, join, resolve } from 'node:path';
import { PIPELINES } from '../../config/pipeline/load.js';
import type { LoadedTemplate } from '../../config/template/load.js';
import { Workspace } from '../../config/workspace.js';
import { type IssueCollector, LadingError, messageOf } from '../../core/errors.js';
import { looseName } from '../../core/names.js';
import { redact } from '../../core/secrets.js';
import { History } from '../../history/history.js';
import type { RunDetails, RunRecord } from '../../history/record.js';
import { ColumnSet } from '../../mapping/bind/column-set.js';
import { Matrix } from '../../mapping/matrix/matrix.js';
import { matrixEvaluator } from '../../mapping/rows/added-columns.js';
import type { StartPipeline } from '../../methods/method.js';
import { endOf, pipelineIn } from '../../methods/workflow.js';
import { type ImportResult, newRunId } from '../../run/result.js';
import { type Cell, TypedValue } from '../../values/typed.js';

/** `output` is the position of the one that names the pipeline. */
async function matrixOf({ folder, locate }: LoadedTemplate, file: string): Promise<{ matrix: Matrix; output: number }> {
  const place = locate(['workflow', 'matrix']);
  const matrix = await Matrix.load(resolve(folder, file), join(dirname(place.file ?? ''), file), place);
  const output = matrix.outputs.findIndex((name) => looseName(name) === 'workflow');
  if (output < 0)
    throw new LadingError([{ ...place, message: `${file} has no output =Workflow, to name the pipeline. Add one` }]);
  return { matrix, output };
}

/** Each of a result's texts and counts, under a name such as `rows.failed`. */
function columnsOf(value: unknown, path: string[] = []): [name: string, cell: Cell][] {
  if (typeof value === 'number') return [[path.join('.'), new TypedValue('number', String(value))]];
  if (typeof value === 'string') return [[path.join('.'), value]];
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([name, inner]) => columnsOf(inner, [...path, name]));
}

async function choose(loaded: LoadedTemplate, trigger: ImportResult): Promise<string | undefined> {
  const { workflow, onFailure } = loaded.value;
  if (trigger.status !== 'completed' && trigger.status !== 'partial') return onFailure;
  if (typeof workflow !== 'object') return workflow;
  const { matrix, output } = await matrixOf(loaded, workflow.matrix);
  const columns = columnsOf(trigger);
  const setting = { template: { records: [] }, parameters: [], matrix: undefined };
  const sheet = new ColumnSet({ headings: columns.map(([name]) => name) }, setting);
  const judge = matrixEvaluator(sheet, matrix);
  const [fault] = sheet.errors;
  if (fault) throw new Error(fault.message.replace('The file has', 'The result has'));
  const found = judge(
    columns.map(([, cell]) => cell),
    0,
  );
  if (found && 'message' in found) throw new Error(found.message);
  return found?.[output] || undefined;
}

/** Never throws, and leaves the import's outcome as it is. It adds to the result, and to the history, how the pipeline ended. */
export async function followUp(
  result: ImportResult,
  { loaded, path, file, signal }: { loaded: LoadedTemplate; path?: string; file?: string; signal?: AbortSignal },
  startPipeline: StartPipeline,
): Promise<ImportResult> {
  const trigger = { ...result, file };
  let history: History | undefined;
  let workflow: ImportResult['workflow'];
  let complaint: string | undefined;
  // A run that ended before it began is not in the history.
  const amend = async (id: string, news: Partial<RunRecord>) => history?.store.change(id, () => news).catch(() => {});
  const note = (status: NonNullable<typeof workflow>['status']) => {
    if (workflow) workflow.status = status;
    return amend(result.run, { workflow });
  };
  try {
    const workspace = await Workspace.open(path);
    history = await History.open(workspace);
    const pipeline = await choose(loaded, trigger);
    if (pipeline !== undefined) {
      workflow = { run: newRunId(), pipeline, status: 'running' };
      await note('running');
      const ended = await startPipeline(pipelineIn(loaded.folder, pipeline), {
        workspace: workspace.folder,
        input: trigger,
        id: workflow.run,
        // A run that was asked to stop has failed, and that is still to be told.
        signal: signal?.aborted ? undefined : signal,
      });
      if (ended.status !== 'completed') complaint = endOf(ended);
      await note(ended.status);
      await amend(ended.run, { after: result.run });
    }
  } catch (error) {
    complaint ??= `The workflow could not be started: ${messageOf(error)}`;
    if (workflow?.status === 'running') await note('error');
  }
  const warnings = complaint ? [{ message: redact(complaint) }] : [];
  const folder = history?.folderOf(result.run);
  const details = complaint ? await folder?.load<RunDetails>('details').catch(() => undefined) : undefined;
  if (details)
    await folder?.save('details', { ...details, warnings: [...warnings, ...details.warnings] }).catch(() => {});
  await history?.close().catch(() => {});
  return { ...result, warnings: [...warnings, ...result.warnings], ...(workflow && { workflow }) };
}

/** For `check`. An import goes ahead whatever the state of its workflows. */
export async function checkFollowUps(
  loaded: LoadedTemplate,
  workspace: Workspace,
  findings: IssueCollector,
): Promise<void> {
  for (const setting of ['workflow', 'onFailure'] as const) {
    const given = loaded.value[setting];
    await findings.attempt(
      async () => {
        const found = typeof given === 'object' ? await matrixOf(loaded, given.matrix) : undefined;
        for (const name of new Set(found ? found.matrix.valuesOf(found.output) : [given]))
          if (typeof name === 'string' && name !== '') PIPELINES.find(workspace, pipelineIn(loaded.folder, name));
      },
      loaded.locate([setting]),
    );
  }
}
