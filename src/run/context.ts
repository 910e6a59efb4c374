import type { LoadedTemplate } from '../config/template/load.js';
import type { Issue } from '../core/errors.js';
import type { RunRecord } from '../history/record.js';
import type { Mend } from '../sources/rejects/corrections.js';
import type { ConnectOptions } from '../targets/target.js';
import type { DetectedFormat } from '../values/column-format.js';

/** What makes a run a retry: the run that it takes up, the import whose file it reads, and the lines that it reads of it. */
export interface Retry {
  retried: RunRecord;
  origin: RunRecord;
  lines: Set<number>;
  /** Corrections to those lines, with what the import found of how its columns are written. */
  corrections?: { mends: Mend[]; settled: Record<string, DetectedFormat> };
}

/** What a program can give a run besides its options. */
export interface RunContext {
  /** The id that it is to have. It takes over a run of that id that is queued, or that died before it wrote, and resumes one that died in rows mode. */
  id?: string;
  /** The pipeline's run that it is a part of. */
  parent?: string;
  retry?: Retry;
  /** For a retry of an import that wrote nothing: that import, whose id and age the run takes over. */
  restart?: RunRecord;
  /** For a share of a file: the only lines that it reads. */
  lines?: Pick<Set<number>, 'has'>;
  /** In place of a template's file. */
  template?: LoadedTemplate;
  /** Hears of every row that fails. */
  onFailure?(problem: Issue): void;
  /** Whether a queue will try again after these errors. If so, a run that wrote nothing is recorded as `queued`. */
  staysQueued?(errors: Issue[]): boolean;
  /** Whether the template's `onFailure` is left out after these errors, as for a run that is tried again and again. */
  skipsOnFailure?(errors: Issue[]): boolean;
  /** Called wherever the thresholds are. It may throw to stop the run. */
  beforeWrite?(): void;
  /** Hears of the requests or statements that it sends. */
  onCalls?(calls: number): void;
  /** Runs that are given the same map share a service's token, its pace and its described tables. */
  shared?: ConnectOptions['shared'];
}
