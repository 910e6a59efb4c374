// Reads a query's result as the source of an import.
import { LadingError, type Location, messageOf, TransientError } from '../../../core/errors.js';
import type { Target } from '../../target.js';
import type { RowSink, Session } from '../session.js';
import { SqlTarget } from '../target.js';

export interface Query {
  sql: string;
  /** Returns the value of `{Param.NAME}`. */
  bind(name: string): string;
  place: Location;
}

/**
 * Reads exactly one result. An error from the sink is thrown after the driver finishes, since the driver's events call
 * the sink.
 */
export async function readOne(session: Session, sql: string, values: string[], sink: RowSink): Promise<void> {
  let results = 0;
  let failure: unknown;
  const guarded =
    <T>(take: (value: T) => void) =>
    (value: T) => {
      try {
        if (failure === undefined && results < 2) take(value);
      } catch (error) {
        failure = error;
      }
    };
  const headings = guarded((names: string[]) => ++results === 1 && sink.headings(names));
  await session.readSource(sql, values, { headings, row: guarded(sink.row) });
  if (failure !== undefined) throw failure;
  if (results !== 1)
    throw new Error(`it gives ${results === 0 ? 'no result' : 'several results'}, where a source needs one`);
}

export async function runQuery(target: Target, { sql, bind, place }: Query, sink: RowSink): Promise<void> {
  const invalidQuery = (message: string) => new LadingError('invalid_setting', message, place);
  if (!(target instanceof SqlTarget))
    throw invalidQuery('Only a database takes a query. Read a service with a search in a pipeline');
  const { session } = target;
  const [statement, another] = target.parseScript(sql);
  if (!statement || another || 'merge' in statement || (statement.writes && !statement.callsProcedure))
    throw invalidQuery('A query must be one SELECT, or one CALL of a stored procedure');
  const values: string[] = [];
  const parts = statement.parts.map((part) => {
    if (typeof part === 'string') return part;
    if (!('parameter' in part)) throw invalidQuery('A query can have only {Param.NAME} in braces');
    return session.dialect.placeholder(values.push(bind(part.parameter)));
  });
  try {
    await readOne(session, parts.join(''), values, sink);
  } catch (error) {
    if (error instanceof LadingError) throw error;
    const message = `The query ${statement.start} failed: ${messageOf(error)}`;
    throw new (session.faultOf(error) ? TransientError : LadingError)('statement_failed', message, place);
  }
}
