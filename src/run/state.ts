import type { LoadedTemplate } from '../config/template/load.js';
import { type Overrides, overridesOf } from '../core/overrides.js';
import type { History } from '../history/history.js';
import type { RunRecord } from '../history/record.js';
import type { Recording } from '../history/recording.js';
import type { RunContext } from './context.js';
import type { ImportOptions } from './options.js';
import { ProgressReporter } from './progress.js';
import { newRunId } from './result.js';
import { ResultBuilder } from './result-builder.js';

export type Intent = 'plan' | 'import';

/** What the history needs to know of a write, besides its counts. */
export type Written = Pick<RunRecord, 'manifest' | 'isRejects'>;

interface Closable {
  close(): unknown;
}

/** What the steps of one run share. */
export class RunState {
  readonly id: string;
  readonly overrides: Overrides;
  readonly result: ResultBuilder;
  readonly progress: ProgressReporter;
  /** A plan has a history only if the workspace has one already, and is never recorded. */
  history: History | undefined;
  recording: Recording | undefined;
  /** Each is set as soon as it is known, since the template's `onFailure` may need it. */
  template: LoadedTemplate | undefined;
  fileName: string | undefined;
  /** Set once rows begin to land that no rollback can remove, as in a service or in rows mode. */
  isIrreversible = false;
  /** Set once each of those rows is accounted for. */
  landed: Written | undefined;
  readonly #resources: Closable[] = [];

  constructor(
    readonly intent: Intent,
    readonly options: ImportOptions,
    readonly context: RunContext,
  ) {
    this.id = context.id ?? newRunId();
    this.overrides = overridesOf(options);
    this.result = new ResultBuilder(this.id);
    this.progress = new ProgressReporter(options, this.result.counter);
    if (intent === 'plan') this.result.extras.changes = [];
  }

  /** Has a resource closed when the run ends. */
  own<T extends Closable | undefined>(resource: T): T {
    if (resource) this.#resources.push(resource);
    return resource;
  }

  async close(): Promise<void> {
    this.recording?.folder.closeWriters();
    await Promise.allSettled(this.#resources.map(async (resource) => resource.close()));
  }
}
