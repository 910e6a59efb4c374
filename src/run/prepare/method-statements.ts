// Statements that are methods.

import { LadingError, messageOf } from '../../core/errors.js';
import { RowError } from '../../mapping/rows/input-reader.js';
import { bindParameters } from '../../methods/bind-parameters.js';
import { NO_DATABASE } from '../../methods/method.js';
import { Queries } from '../../methods/plugins/queries.js';
import type { MethodRegistry } from '../../methods/registry.js';
import type { Located, ResultRow, Statement } from '../../targets/target.js';
import type { RowStream } from '../row-stream.js';
import type { RunState } from '../state.js';

function textOf(value: unknown): string | null {
  if (value === null || value === undefined) return null;
  return value instanceof Date
    ? value.toISOString()
    : typeof value === 'object'
      ? JSON.stringify(value)
      : String(value);
}

/** What a method gave, as a statement's rows. A text is a message. */
function rowsOf(result: unknown): ResultRow[] {
  return [result]
    .flat()
    .filter((each) => each !== undefined && each !== null)
    .map((each) =>
      typeof each === 'object'
        ? Object.fromEntries(Object.entries(each).map(([name, value]) => [name, textOf(value)]))
        : { message: String(each) },
    );
}

function validationRowsOf(result: unknown, name: string): ResultRow[] {
  if (result === false) return [{ message: `${name} refused the file` }];
  return typeof result === 'object' || (typeof result === 'string' && result !== '') ? rowsOf(result) : [];
}

/** Gives each such statement its `call`. The method is called once, with the run's parameters. */
export function bindStatements(
  { statements }: MethodRegistry,
  stream: RowStream,
  { id: run, recording, options: { signal }, context: { workflows } }: RunState,
  parameters: Record<string, string>,
): void {
  for (const [role, method] of statements) {
    const statement = stream.bound.script[role][0] as Located<Statement>;
    const failure = (cause: string) =>
      new LadingError('method_failed', `The ${role} statement ${method.name} failed: ${cause}`, statement.place);
    const call = bindParameters(method, Object.keys(parameters))(Object.values(parameters));
    if (call instanceof RowError) throw failure(call.message);

    statement.call = async (query) => {
      const queries = new Queries(query);
      const context = {
        run,
        attempt: 1,
        idempotencyKey: `${run}-${role}`,
        labels: {},
        signal,
        query: queries.query,
        rows: () => stream.rows(),
      };
      try {
        await method.start?.({
          database: () => Promise.reject(NO_DATABASE),
          folder: recording?.folder.path,
          earlier: new Map(),
          startPipeline: workflows.startPipeline,
        });
        const result = await queries.during(() => call(context));
        statement.writes ||= queries.hasWritten;
        return role === 'validate' ? validationRowsOf(result, method.name) : rowsOf(result);
      } catch (error) {
        if (role === 'validate') return [{ message: messageOf(error) }];
        throw failure(messageOf(error));
      }
    };
  }
}
