import type { PipelineResult } from './result.js';
import type { PipelineOptions } from './run.js';

export type { StepSummary } from '../../history/record.js';
export type * from './drafts/types.js';
export type { PipelineProblem } from './result.js';
export type { PipelineOptions, PipelineResult };

/** Checks a pipeline, and runs it if it has no errors. It never throws. */
export async function runPipeline(name: string, options: PipelineOptions = {}): Promise<PipelineResult> {
  return (await import('./run.js')).run(name, options);
}
