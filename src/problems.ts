/** Something wrong or worth knowing. A problem of the whole file has no `line`. */
export interface Problem {
  message: string;
  /** The template or settings file at fault, when it is not the data file. */
  file?: string;
  /** The line where the row starts, or the line in `file`. */
  line?: number;
  /** The data file's name for the column. */
  column?: string;
  value?: string;
  /** Where the file cannot settle how `value` is to be read. */
  choices?: Choice[];
  /** Set when the cause is outside the file: true if it may pass by itself, false if somebody must fix it. */
  retryable?: boolean;
}

/** A setting of the source, and what a value would be with it. */
export interface Choice {
  setting: 'dateFormat' | 'decimal';
  value: string;
  reading: string;
  /** The value written so that it needs no setting. */
  plain: string;
  /** A column that shows the other way of writing, which the setting would overrule. */
  against?: string;
}

export type Place = Pick<Problem, 'file' | 'line'>;

/** Stops a run with nothing written. The message is for the user: it gives the cause and the remedy. */
export class Stop extends Error {
  readonly status: 'error' | 'validation_error' | 'validation_failed';
  readonly problems: Problem[];

  constructor(problems: string | Problem[], status: Stop['status'] = 'error') {
    const list = typeof problems === 'string' ? [{ message: problems }] : problems;
    super(list.map((problem) => problem.message).join('\n'));
    this.status = status;
    this.problems = list;
  }
}

/** Stops a run because the file is unreadable, ambiguous or not what the template expects. */
export class BadFile extends Stop {
  constructor(problems: string | Problem[]) {
    super(problems, 'validation_error');
  }
}

/** Stops a run for a cause that may pass by itself, such as an outage, a held lock or a full disk. */
export class TransientError extends Stop {
  constructor(message: string) {
    super([{ message, retryable: true }]);
  }
}

/** Stops a run for a cause outside its file that lasts until somebody fixes it, such as a wrong password or a missing right. */
export class ConfigurationError extends Stop {
  constructor(message: string) {
    super([{ message, retryable: false }]);
  }
}

export const isRetryable = (problems: Problem[]) => problems.some(({ retryable }) => retryable);

/** Whether the cause is outside the file, so that the same file can succeed once the cause is gone. */
export const isExternalFault = (problems: Problem[]) => problems.some(({ retryable }) => retryable !== undefined);

/** Gathers all the mistakes of a template, so that they can be mended at one go. */
export class Findings {
  readonly errors: Problem[] = [];
  readonly warnings: Problem[] = [];

  /** Gives nothing if `work` stops. Its problems are then noted, at `place` unless they have a place of their own. */
  async attempt<T>(work: () => T | Promise<T>, place: Place = {}): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Stop)) throw error;
      this.errors.push(...error.problems.map((problem) => ({ ...place, ...problem })));
      return undefined;
    }
  }

  refuseErrors(): void {
    if (this.errors.length > 0) throw new Stop(this.errors);
  }
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  if (error === undefined || error === null) return `${error} was thrown, in place of an Error that gives the reason`;
  return error instanceof Error ? error.message : String(error);
}

/** The `code` that Node and the drivers put on their errors. */
export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}
