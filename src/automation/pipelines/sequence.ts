// Runs steps one after the other, and applies `onError` to those that fail as a whole.
import { LadingError } from '../../core/errors.js';
import type { Action } from './context.js';
import { Halt, type StepState } from './execution.js';
import type { Frame } from './frame.js';
import type { Getter } from './scope.js';

export interface Compiled {
  state: StepState;
  action: Action;
}

/** Ends the work on a loop's record, whose later steps may depend on the one that failed. */
export const NEXT_RECORD = Symbol('next record');

/** `title` names the current record. */
export function sequence(steps: Compiled[], title: Getter<string> | undefined): Action {
  function fail(error: unknown, { state }: Compiled, frame: Frame): void {
    const { execution } = frame;
    execution.settings.signal?.throwIfAborted();
    if (!(error instanceof LadingError)) throw error;
    const record = title?.(frame) ?? frame.origin;
    execution.report(
      state,
      error.issues.map((issue) => ({ ...(record && { record }), ...issue })),
    );
    if (state.onError === 'stop') throw new Halt();
    if (title) throw NEXT_RECORD;
  }

  function from(first: number, frame: Frame): void | Promise<void> {
    for (let i = first; i < steps.length; i++) {
      const step = steps[i] as Compiled;
      step.state.summary.runs++;
      try {
        const running = step.action(frame);
        if (running) return running.catch((error: unknown) => fail(error, step, frame)).then(() => from(i + 1, frame));
      } catch (error) {
        fail(error, step, frame);
      }
    }
  }
  return (frame) => from(0, frame);
}
