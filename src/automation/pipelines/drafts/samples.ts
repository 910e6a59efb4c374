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
import type { Met } from '../program.js';
import { RecordSet } from '../record-set.js';
import { blankResult } from '../result.js';
import type { Getter } from '../scope.js';
import type { Adder, SetPlan } from '../set-plan.js';
import type { RecordInScope, SettingPath, StepSample, StepSamples } from './answers.js';
import { compileDraft, quietly, textAt } from './compile.js';
import { mappedValues } from './mapped.js';
import { type DraftOptions, triggerIn } from './outline.js';
import { fieldsOfData, recordsAt } from './records.js';
import { salvage } from './salvage.js';

const MOST = 5;
/** More are looked at than are shown, since an `if` may let few through. */
const SEARCHED = 50;

export interface SampleOptions extends DraftOptions {
  step: SettingPath;
  signal?: AbortSignal;
}

const startsWith = (whole: Path, start: Path) => start.every((part, i) => part === whole[i]);

/** A query's columns are known only once it has run. */
function withColumns(met: Met, action: Action): Action {
  const searched = met.context.named.searches.get(textAt(met, 'as') ?? '');
  if (!searched || searched.shape.site) return action;
  return async (frame) => {
    await action(frame);
    const stored = frame.get(searched.slot);
    for (const name of stored ? (await openStoredRows(stored)).headings : []) if (name) searched.shape.cellOf(name);
  };
}

function sourceAt(context: Context, trigger: RecordInScope): Getter<StepSample['source']> {
  const { scope, named } = context;
  const records = recordsAt(context, trigger);
  // A search reads only the fields that were asked for before it runs.
  for (const { fields } of records) for (const { name } of fields) scope.at(name);
  const namesOf = ({ name, isOpen, fields }: RecordInScope, frame: Frame) => {
    if (!isOpen) return fields.map((field) => field.name);
    const columns = named.loops.get(name)?.shape.used.map((column) => `${name}.${column}`);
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
  const salvaged = await salvage(workspace, name);
  const connections = new Connections(workspace);
  const result = blankResult('', name);
  const execution = new Execution(result, connections, { plan: true, limit: SEARCHED, signal }, undefined);
  const top = new Frame(execution, parseData(input, 'The input'), 0);
  const samples: StepSample[] = [];
  const rows: Cell[][] = [];
  let way: { plan: SetPlan; adder: Adder } | undefined;
  const interrupt = () => connections.interrupt();
  signal?.addEventListener('abort', interrupt);
  try {
    const trigger = await triggerIn(connections, salvaged.loaded, input);
    let isPassed = false;
    const { action } = await compileDraft(connections, name, salvaged, async (met, compile) => {
      const { path, kind, context } = met;
      if (isPassed) return undefined;
      if (path.join() !== step.join()) {
        const compiled = await compile(context);
        if (kind === 'search' && startsWith(step, path.slice(0, -1))) return compiled && withColumns(met, compiled);
        return startsWith(step, path) ? compiled : undefined;
      }
      isPassed = true;
      const source = await quietly(() => sourceAt(context, trigger));
      await compile({ ...context, onAdder: (plan, adder) => (way = { plan, adder }) });
      return (frame) => {
        if (way) rows.push(new RecordSet(way.plan, execution).rowOf(way.adder, frame).cells);
        if (samples.push({ source: source?.(frame) ?? {}, fields: {} }) >= MOST) throw new Halt();
      };
    });
    await action?.(top);
  } catch (error) {
    if (!(error instanceof Halt)) result.errors.push(...toLadingError(error, undefined).issues);
  }
  try {
    for (const field of way?.adder.origins.keys() ?? []) {
      const values = way && rows.length > 0 ? await mappedValues(way.plan, field.name, rows) : [];
      for (const [i, { fields }] of samples.entries()) fields[field.name] = values[i] ?? {};
    }
    return { samples, errors: redacted(result.errors) };
  } finally {
    signal?.removeEventListener('abort', interrupt);
    await Promise.allSettled([top.close(), connections.close()]);
  }
}
