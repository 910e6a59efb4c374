import type { Steps } from '../../../config/pipeline/schema.js';
import { LadingError } from '../../../core/errors.js';
import { quoted } from '../../../core/wording.js';
import { readerFor } from '../../../values/readers.js';
import { shownText, TypedValue } from '../../../values/typed.js';
import { ParseError } from '../../../values/types.js';
import type { Action, Context } from '../context.js';
import { cellOf } from '../data.js';
import { Halt } from '../execution.js';
import { Frame } from '../frame.js';

const MAX_CALL_DEPTH = 20;

const readBoolean = readerFor({ kind: 'boolean' }, {});

export async function ifStep(step: Steps['if'], context: Context): Promise<Action> {
  const when = await context.attempt(['when'], () => context.scope.operand({ formula: step.when }, context.notation));
  const branches = [
    await context.steps(step.then, ['then'], {}),
    step.else && (await context.steps(step.else, ['else'], {})),
  ];
  return (frame) => {
    const cell = cellOf(when?.(frame) ?? '');
    const text = shownText(cell);
    const flag =
      cell instanceof TypedValue && cell.kind === 'number'
        ? String(Number(Number(text) !== 0))
        : text && readBoolean(text);
    if (flag instanceof ParseError)
      throw new LadingError('step_failed', `The condition gives ${quoted(text)}, which ${flag.reason}`);
    return branches[flag === '1' ? 0 : 1]?.(frame);
  };
}

export async function callStep({ pipeline, input = {} }: Steps['call'], context: Context): Promise<Action> {
  const { scope, notation, state } = context;
  const trigger = await context.attempt(['input'], () =>
    typeof input === 'string' ? scope.at(input) : scope.values(input, notation),
  );
  const called = await context.attempt(['pipeline'], () => context.program.compile(pipeline));
  return async (frame) => {
    const { execution, depth } = frame;
    if (depth >= MAX_CALL_DEPTH) {
      const message = `Pipelines have called each other ${MAX_CALL_DEPTH} deep, which is the limit. Put the call under an "if" that ends it`;
      execution.report({ ...state, onError: 'stop' }, [{ code: 'limit_exceeded', message }]);
      throw new Halt();
    }
    const failures = execution.failures;
    const inner = new Frame(execution, trigger?.(frame) ?? '', depth + 1, scope.title?.(frame) ?? frame.origin);
    try {
      await called?.action?.(inner);
      if (state.onError !== 'stop') return;
      // Its failures show only once its batches are sent.
      await execution.pending.sendAll();
      if (execution.failures > failures) throw new Halt();
    } finally {
      await inner.close();
    }
  };
}
