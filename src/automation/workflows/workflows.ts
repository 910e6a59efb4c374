// Lets a run start pipelines. Their code loads only for a template that has one.
import { AsyncLocalStorage } from 'node:async_hooks';
import { type LoadedTemplate, loadTemplate } from '../../config/template/load.js';
import { Workspace } from '../../config/workspace.js';
import { orUndefined } from '../../core/errors.js';
import type { Workflows } from '../../run/context.js';
import type { ImportOptions } from '../../run/options.js';

/** A workflow may import by a template that has a workflow, and that may be its own. */
const MAX_DEPTH = 5;
const depths = new AsyncLocalStorage<number>();

/** A run whose file cannot be opened ends before it has read its template. */
async function namedTemplate({ template, workspace }: ImportOptions): Promise<LoadedTemplate | undefined> {
  return template ? loadTemplate(await Workspace.open(workspace), template) : undefined;
}

export const workflows: Workflows = {
  async startPipeline(name, options) {
    const depth = depths.getStore() ?? 0;
    if (depth >= MAX_DEPTH)
      throw new Error(`Workflows have started each other ${MAX_DEPTH} deep, which is the limit. Break the circle`);
    const { runPipeline } = await import('../pipelines/index.js');
    return depths.run(depth + 1, () => runPipeline(name, options));
  },

  async followUp(result, { options, template, fileName }) {
    const loaded = template ?? (await namedTemplate(options).catch(orUndefined));
    if (!loaded?.value.workflow && !loaded?.value.onFailure) return result;
    const { followUp } = await import('./follow-up.js');
    const { workspace: path, signal } = options;
    return followUp(result, { loaded, path, file: fileName, signal }, workflows.startPipeline);
  },
};
