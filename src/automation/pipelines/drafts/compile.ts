// Takes a draft through the compiler, also into the loops and branches that cannot be compiled yet.

import type { Step } from '../../../config/pipeline/schema.js';
import { LadingError } from '../../../core/errors.js';
import type { Connections } from '../connections.js';
import type { Action, Context } from '../context.js';
import { type Met, type Onlooker, Program } from '../program.js';
import { dataVariable } from '../scope.js';
import { LISTS, type Salvaged } from './salvage.js';

export const settingsOf = ({ kind, step }: Met) => (step[kind] ?? {}) as Record<string, unknown>;

export const textAt = (met: Met, name: string) => {
  const value = settingsOf(met)[name];
  return typeof value === 'string' && value !== '' ? value : undefined;
};

/** A loop's record is taken to have any field, so that its steps are not blamed for the loop's mistake. */
async function goInside(met: Met): Promise<void> {
  const { scope, inLoop } = met.context;
  const name = textAt(met, 'as');
  const isFree = name !== undefined && !scope.has(name) && !scope.others.has(name);
  for (const list of LISTS[met.kind] ?? []) {
    const anything = dataVariable(() => '');
    await met.context.steps(settingsOf(met)[list] as Step[], [list], {
      scope: isFree ? scope.inner(name, anything) : scope.inner(),
      inLoop: inLoop || met.kind !== 'if',
    });
  }
}

export async function compileDraft(
  connections: Connections,
  name: string,
  { loaded, unfinished }: Salvaged,
  onlooker: (met: Met, compile: (context: Context) => Promise<Action | undefined>) => ReturnType<Onlooker>,
): Promise<{ program: Program; action: Action | undefined }> {
  const program = new Program(connections, (met, compile) =>
    onlooker(met, async (context) => {
      let wasInside = false;
      const steps: Context['steps'] = (...given) => {
        wasInside = true;
        return context.steps(...given);
      };
      const action = unfinished.has(met.step)
        ? undefined
        : await context.attempt([], () => compile({ ...context, steps }));
      if (!wasInside) await goInside(met);
      return action;
    }),
  );
  return { program, action: (await program.compile(name, loaded)).action };
}

/** For what is only nice to know: the compiler reports why it cannot be had. */
export async function quietly<T>(work: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof LadingError) return undefined;
    throw error;
  }
}
