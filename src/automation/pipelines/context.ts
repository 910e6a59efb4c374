// What a step is compiled with.

import type { Step } from '../../config/pipeline/schema.js';
import type { Path } from '../../config/schema-issues.js';
import type { IssueCollector, Location } from '../../core/errors.js';
import type { Notation } from '../../values/types.js';
import type { ConnectedTable, Connections, OpenConnection } from './connections.js';
import type { StepState } from './execution.js';
import type { Frame } from './frame.js';
import type { Program } from './program.js';
import type { Scope } from './scope.js';
import type { RowProducer, SetPlan } from './set-plan.js';
import type { Fetched } from './steps/files.js';
import type { Loop } from './steps/loops.js';
import type { Searched } from './steps/search.js';
import type { Prepared } from './steps/sets.js';

/** One run of a step. It is not async where it need not be, since a loop may run it a million times. */
export type Action = (frame: Frame) => void | Promise<void>;

/** What earlier steps have named, besides records. */
export interface Named {
  sets: Map<string, Prepared>;
  searches: Map<string, Searched>;
  files: Map<string, Fetched>;
  loops: Map<string, Loop>;
}

export interface Context {
  program: Program;
  connections: Connections;
  issues: IssueCollector;
  /** The pipeline's name and folder. */
  pipeline: string;
  folder: string;
  notation: Notation;
  scope: Scope;
  named: Named;
  state: StepState;
  inLoop: boolean;
  /** The name or URL that the step, or else its pipeline, gives. */
  connection: string | undefined;
  /** The place of a setting of the step. */
  locate(path: Path): Location;
  /** Collects the errors of a part of the step, so that those of its other parts are found too. */
  attempt<T>(path: Path, work: () => T | Promise<T>): Promise<T | undefined>;
  link(): Promise<OpenConnection>;
  site(table: string, path?: Path, link?: OpenConnection): Promise<ConnectedTable>;
  /** Compiles the steps inside this one. */
  steps(steps: Step[], path: Path, inner: Partial<Pick<Context, 'scope' | 'named' | 'inLoop'>>): Promise<Action>;
  /** Runs once all the pipeline's steps are compiled. */
  finally(work: () => void | Promise<void>): void;
  /** Called when the step starts adding to a set, before its fields are compiled. */
  onProducer?(plan: SetPlan, producer: RowProducer): void;
}
