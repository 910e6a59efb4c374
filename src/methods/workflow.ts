// Workflow/Start: a pipeline's run for each row.
import { AsyncLocalStorage } from 'node:async_hooks';
import { resolve } from 'node:path';
import { z } from 'zod';
import { type PipelineResult, runPipeline } from '../automation/pipelines/index.js';
import { PIPELINES } from '../config/pipeline/load.js';
import { LadingError } from '../core/errors.js';
import { builtIn, settingError, text } from './method.js';

/** A workflow may import by a template that has a workflow, and that may be its own. */
const MAX_DEPTH = 5;
const depths = new AsyncLocalStorage<number>();

/** A workflow is named, or given by a path that starts at `folder`. */
export const pipelineIn = (folder: string, name: string) => (/[\\/]/.test(name) ? resolve(folder, name) : name);

export function startWorkflow(...given: Parameters<typeof runPipeline>): Promise<PipelineResult> {
  const depth = depths.getStore() ?? 0;
  if (depth < MAX_DEPTH) return depths.run(depth + 1, () => runPipeline(...given));
  throw new Error(`Workflows have started each other ${MAX_DEPTH} deep, which is the limit. Break the circle`);
}

export function endOf({ pipeline, run, status, errors: [first] }: PipelineResult): string {
  return `The workflow ${pipeline} ended as ${status} in run ${run}${first ? `: ${first.message}` : ''}`;
}

export const method = builtIn({
  schema: z.strictObject({ pipeline: text }),

  async open({ pipeline }, origin) {
    const { workspace, folder } = origin;
    const name = pipelineIn(folder, pipeline);
    try {
      PIPELINES.find(workspace, name);
    } catch (error) {
      throw error instanceof LadingError ? settingError(origin, 'pipeline', error.message) : error;
    }
    return {
      effect: 'outside',
      bind(view) {
        const jsonOf = view.json();
        return (row) => {
          const input = jsonOf(row);
          return async ({ signal }) => {
            const result = await startWorkflow(name, { workspace: workspace.folder, input, signal });
            if (result.status === 'completed') return { run: result.run };
            // With no steps, it was refused as it stands, and would be for every row.
            throw result.steps.length === 0 ? new LadingError(result.errors) : new Error(endOf(result));
          };
        };
      },
    };
  },
});
