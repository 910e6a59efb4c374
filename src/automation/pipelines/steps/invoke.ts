import type { Steps } from '../../../config/pipeline/schema.js';
import type { LoadedTemplate } from '../../../config/template/load.js';
import { LadingError } from '../../../core/errors.js';
import { compileTemplate } from '../../../mapping/compile/compiled-template.js';
import { bindParameters } from '../../../methods/bind-parameters.js';
import { loadMethods, needsNoDatabase } from '../../../run/prepare/load-methods.js';
import { storeRows } from '../../../sources/stored-rows/file.js';
import type { Action, Context } from '../context.js';
import { cellOf, type Data, opened } from '../data.js';

/** Each call is an import of one row in rows mode, so that it is in the history, and can be retried, like any other. */
export async function invokeStep(step: Steps['invoke'], context: Context): Promise<Action> {
  const { scope, notation, state, issues, connections } = context;
  const { method, params = {} } = step;
  const paramsOf = await context.attempt(['params'], () =>
    typeof params === 'string' ? scope.at(params) : scope.values(params, notation),
  );
  const template: LoadedTemplate = {
    value: {
      records: [],
      mode: 'rows',
      allow: ['invoke'],
      method,
      with: step.with,
      connection: context.connection,
      source: { timezone: notation.timezone, totals: false },
    },
    folder: context.folder,
    locate: context.locate,
    isInline: true,
  };
  const catalog = needsNoDatabase(template.value) ? await connections.scratch() : (await context.link()).catalog;
  const compiled = await compileTemplate(template, [], catalog);
  const { methods } = await loadMethods(compiled, template, connections.workspace, catalog.target);
  issues.errors.push(...compiled.issues.errors);
  const invoked = methods?.defaultMethod;
  if (invoked && typeof params !== 'string')
    await context.attempt(['params'], () => bindParameters(invoked, Object.keys(params)));

  return async (frame) => {
    const { execution } = frame;
    const given = opened(paramsOf?.(frame) ?? '');
    if (!(given instanceof Map))
      throw new LadingError('step_failed', `${String(params)} is not a record, so it has no parameters to give`);
    const values = new Map<string, Data>([...given, ['_source', scope.title?.(frame) ?? state.summary.label]]);
    await execution.pending.sendAll();
    const input = await storeRows(state.summary.label, async (writer) => {
      writer.headings([...values.keys()]);
      writer.row([...values.values()].map(cellOf));
    });
    const result = await execution
      // Calling it again with the same values is what the pipeline asks for, and its statements are not the step's calls.
      .import({ ...state, summary: { ...state.summary } }, input, { force: true }, { template })
      .finally(() => input.close());
    if (!execution.settings.plan) state.summary.calls++;
    execution.pending.noteWriteToAll();
    await execution.addResult(state, result, (record) => record);
    const [error] = result.errors;
    if (error) throw new LadingError([{ ...error, line: error.file ? error.line : undefined }]);
  };
}
