import type { Steps } from '../../../config/pipeline/schema.js';
import { loadTemplate } from '../../../config/template/load.js';
import type { Workspace } from '../../../config/workspace.js';
import { type Issue, LadingError } from '../../../core/errors.js';
import type { WatchedRun } from '../../watches/events.js';
import type { Action, Context } from '../context.js';
import { Halt } from '../execution.js';

export const watchNameOf = (step: Steps['watch']) => (typeof step === 'string' ? step : step.name);

/** Gives the table of each of a run's records. */
async function tablesOf(workspace: Workspace, { template }: WatchedRun): Promise<(record: string) => string> {
  const loaded = template === undefined ? undefined : await loadTemplate(workspace, template).catch(() => undefined);
  return (record) => loaded?.value.records.find(({ name }) => name === record)?.table ?? record;
}

/** Its files are runs of their own, not parts of the pipeline's: any other pass may be the one that finishes them. */
export async function watchStep(step: Steps['watch'], { connections, state }: Context): Promise<Action> {
  const { workspace } = connections;
  const name = watchNameOf(step);
  const [{ watchOnce }, { Watch }] = await Promise.all([
    import('../../watches/index.js'),
    import('../../watches/watch.js'),
  ]);
  for (const watch of Watch.named(workspace, name)) watch.from();

  return async ({ execution }) => {
    const { plan, signal } = execution.settings;
    if (plan)
      return execution.warn(state, { message: 'A plan takes no files, so it cannot show what they would change' });
    await execution.pending.sendAll();
    const { status, runs, errors, warnings } = await watchOnce(name, { workspace: workspace.folder, signal });
    execution.pending.noteWriteToAll();
    state.summary.calls++;
    const told = new Set(errors.map(({ message }) => message));
    for (const run of runs) {
      await execution.tally(state, run, await tablesOf(workspace, run));
      const placed = (problem: Issue) => ({ record: `${run.file} (run ${run.run})`, ...problem });
      for (const warning of run.warnings) execution.warn(state, placed(warning));
      const own = run.errors.filter(({ message }) => !told.has(message));
      if (own.length > 0) execution.report(state, own.map(placed), Math.max(run.rows.failed, 1));
    }
    for (const { message } of warnings) execution.warn(state, { message });
    if (errors.length > 0) throw new LadingError(errors.map(({ message }) => ({ message })));
    if (status !== 'completed' && state.onError === 'stop') throw new Halt();
  };
}
