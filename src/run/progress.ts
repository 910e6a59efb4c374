import type { RowBatch, Source } from '../sources/source.js';
import type { ImportOptions, Progress } from './options.js';
import type { RowCounter } from './row-counter.js';

/** Reports progress to the caller. Each report is also a point at which the caller's signal stops the run. */
export class ProgressReporter {
  phase: Progress['phase'] | undefined;

  constructor(
    readonly options: Pick<ImportOptions, 'onProgress' | 'signal'>,
    readonly counter: Pick<RowCounter, 'read' | 'failed'>,
    private fraction = 0,
  ) {}

  report(phase: Progress['phase'], fraction = this.fraction): void {
    [this.phase, this.fraction] = [phase, fraction];
    this.options.onProgress?.({ phase, rows: this.counter.read, failed: this.counter.failed, fraction });
    this.options.signal?.throwIfAborted();
  }

  /** A source's batches, with a report after each. */
  async *track(source: Source, phase: Progress['phase']): AsyncGenerator<RowBatch> {
    for await (const batch of source.batches()) {
      yield batch;
      this.report(phase, batch.fraction);
    }
  }
}
