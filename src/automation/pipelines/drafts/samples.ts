// The first records that reach a step, and what it would write of them. Only what leads to the step is run, and that only reads.

import type { Path } from '../../../config/schema-issues.js';
import { Workspace } from '../../../config/workspace.js';
import { redacted } from '../../../core/secrets.js';
import { toLadingError } from '../../../run/prepare/catalog.js';
import { openStoredRows } from '../../../sources/stored-rows/file.js';
import { type Cell, shownText } from '../../../values/typed.js';
import { Connections } from '../connections.js';
import type { Action, Context } from '../context.js';
import { cellOf, parseData } from '../data.js';
import { Execution, Halt } from '../execution.js';
import { Frame } from '../frame.js';
import type { VisitedStep } from '../program.js';
import { RecordSet } from '../record-set.js';
import { blankResult } from '../result.js';
import type { Getter } from '../scope.js';
import type { RowProducer, SetPlan } from '../set-plan.js';
import { compileDraft, textAt, unlessInvalid } from './compile.js';
import { loadDraft } from './load.js';
import { mappedValues } from './mapped.js';
import { type DraftOptions, triggerIn } from './outline.js';
import { fieldsOfData, recordsAt } from './records.js';
import type { RecordInScope, SettingPath, StepSample, StepSamples } from './types.js';

const MAX_SAMPLES = 5;
/** More are looked at than are shown, since an `if` may let few through. */
const SEARCHED = 50;

export interface SampleOptions extends DraftOptions {
  step: SettingPath;
  signal?: AbortSignal;
}

const startsWith = (whole: Path, start: Path) => start.every((part, i) => part === whole[i]);

/** A query's columns are known only once it has run. */
function withColumns(visited: VisitedStep, action: Action): Action {
  const searched = visited.context.named.searches.get(textAt(visited, 'as') ?? '');
  if (!searched || searched.projection.site) return action;
  return async (frame) => {
    await action(frame);
    const stored = frame.get(searched.slot);
    for (const name of stored ? (await openStoredRows(stored)).headings : [])
      if (name) searched.projection.cellOf(name);
  };
}

function sourceAt(context: Context, trigger: RecordInScope): Getter<StepSample['source']> {
  const { scope, named } = context;
  const records = recordsAt(context, trigger);
  // A search reads only the fields that were asked for before it runs.
  for (const { fields } of records) for (const { name } of fields) scope.at(name);
  const namesOf = ({ name, isOpen, fields }: RecordInScope, frame: Frame) => {
    if (!isOpen) return fields.map((field) => field.name);
    const columns = named.loops.get(name)?.projection.used.map((column) => `${name}.${column}`);
    return columns ?? fieldsOfData(scope.at(name)(frame), name).map((field) => field.name);
  };
  return (frame) =>
    Object.fromEntries(
      records
        .flatMap((record) => namesOf(record, frame))
        .map((name) => {
          const cell = cellOf(scope.at(name)(frame));
          return [name, cell === null ? null : shownText(cell)];
        }),
    );
}

export async function sampleStep(name: string, { step, input = '{}', signal }: SampleOptions): Promise<StepSamples> {
  const workspace = await Workspace.open();
  const draft = await loadDraft(workspace, name);
  const connections = new Connections(workspace);
  const result = blankResult('', name);
  const execution = new Execution(result, connections, { plan: true, limit: SEARCHED, signal }, undefined);
  const top = new Frame(execution, parseData(input, 'The input'), 0);
  const samples: StepSample[] = [];
  const rows: Cell[][] = [];
  let target: { plan: SetPlan; producer: RowProducer } | undefined;
  const interrupt = () => connections.interrupt();
  signal?.addEventListener('abort', interrupt);
  try {
    const trigger = await triggerIn(connections, draft.loaded, input);
    let isPassed = false;
    const { action } = await compileDraft(connections, name, draft, async (visited, compile) => {
      const { path, kind, context } = visited;
      if (isPassed) return undefined;
      if (path.join() !== step.join()) {
        const compiled = await compile(context);
        if (kind === 'search' && startsWith(step, path.slice(0, -1))) return compiled && withColumns(visited, compiled);
        return startsWith(step, path) ? compiled : undefined;
      }
      isPassed = true;
      const source = await unlessInvalid(() => sourceAt(context, trigger));
      await compile({ ...context, onProducer: (plan, producer) => (target = { plan, producer }) });
      return (frame) => {
        if (target) rows.push(new RecordSet(target.plan, execution).rowOf(target.producer, frame).cells);
        if (samples.push({ source: source?.(frame) ?? {}, fields: {} }) >= MAX_SAMPLES) throw new Halt();
      };
    });
    await action?.(top);
  } catch (error) {
    if (!(error instanceof Halt)) result.errors.push(...toLadingError(error, undefined).issues);
  }
  try {
    for (const field of target?.producer.mappings.keys() ?? []) {
      const values = target && rows.length > 0 ? await mappedValues(target.plan, field.name, rows) : [];
      for (const [i, { fields }] of samples.entries()) fields[field.name] = values[i] ?? {};
    }
    return { samples, errors: redacted(result.errors) };
  } finally {
    signal?.removeEventListener('abort', interrupt);
    await Promise.allSettled([top.close(), connections.close()]);
  }
}
