// Workflow/Start: a pipeline's run for each row.
import { resolve } from 'node:path';
import { z } from 'zod';
import { PIPELINES } from '../config/pipeline/load.js';
import { LadingError } from '../core/errors.js';
import { builtIn, type PipelineEnd, type StartPipeline, text } from './method.js';

/** A workflow is named, or given by a path that starts at `folder`. */
export const pipelineIn = (folder: string, name: string) => (/[\\/]/.test(name) ? resolve(folder, name) : name);

export function describeEnd({ pipeline, run, status, errors: [first] }: PipelineEnd): string {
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
      throw error instanceof LadingError
        ? new LadingError(error.issues.map((issue) => ({ ...issue, ...origin.locate('pipeline') })))
        : error;
    }
    let startPipeline: StartPipeline;
    return {
      effect: 'outside',
      async start(environment) {
        startPipeline = environment.startPipeline;
      },
      bind(view) {
        const jsonOf = view.json();
        return (row) => {
          const input = jsonOf(row);
          return async ({ signal }) => {
            const result = await startPipeline(name, { workspace: workspace.folder, input, signal });
            if (result.status === 'completed') return { run: result.run };
            // A pipeline that ran no step was refused itself, and would be refused for every row.
            throw result.steps.length === 0 ? new LadingError(result.errors) : new Error(describeEnd(result));
          };
        };
      },
    };
  },
});
