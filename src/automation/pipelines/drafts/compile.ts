// Takes a draft through the compiler, also into the loops and branches that cannot be compiled yet.

import type { Step } from '../../../config/pipeline/schema.js';
import { LadingError } from '../../../core/errors.js';
import type { Connections } from '../connections.js';
import type { Action, Context } from '../context.js';
import { Program, type StepVisitor, type VisitedStep } from '../program.js';
import { dataVariable } from '../scope.js';
import { type Draft, LISTS } from './load.js';

export const settingsOf = ({ kind, step }: VisitedStep) => (step[kind] ?? {}) as Record<string, unknown>;

export const textAt = (visited: VisitedStep, name: string) => {
  const value = settingsOf(visited)[name];
  return typeof value === 'string' && value !== '' ? value : undefined;
};

/** A loop's record is taken to have any field, so that its steps are not blamed for the loop's mistake. */
async function visitInnerSteps(visited: VisitedStep): Promise<void> {
  const { scope, inLoop } = visited.context;
  const name = textAt(visited, 'as');
  const isFree = name !== undefined && !scope.has(name) && !scope.others.has(name);
  for (const list of LISTS[visited.kind] ?? []) {
    const anything = dataVariable(() => '');
    await visited.context.steps(settingsOf(visited)[list] as Step[], [list], {
      scope: isFree ? scope.inner(name, anything) : scope.inner(),
      inLoop: inLoop || visited.kind !== 'if',
    });
  }
}

export async function compileDraft(
  connections: Connections,
  name: string,
  { loaded, unfinished }: Draft,
  visitor: (
    visited: VisitedStep,
    compile: (context: Context) => Promise<Action | undefined>,
  ) => ReturnType<StepVisitor>,
): Promise<{ program: Program; action: Action | undefined }> {
  const program = new Program(connections, (visited, compile) =>
    visitor(visited, async (context) => {
      let wasInside = false;
      const steps: Context['steps'] = (...given) => {
        wasInside = true;
        return context.steps(...given);
      };
      const action = unfinished.has(visited.step)
        ? undefined
        : await context.attempt([], () => compile({ ...context, steps }));
      if (!wasInside) await visitInnerSteps(visited);
      return action;
    }),
  );
  return { program, action: (await program.compile(name, loaded)).action };
}

/** For optional information: returns nothing where the pipeline is invalid, since the compiler reports that. */
export async function unlessInvalid<T>(work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof LadingError) return undefined;
    throw error;
  }
}
