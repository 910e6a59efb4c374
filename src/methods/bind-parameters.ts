// A method called with values that come from no file: by a statement, or by a pipeline's step.

import type { Template } from '../config/template/schema.js';
import { LadingError } from '../core/errors.js';
import { ColumnSet } from '../mapping/bind/column-set.js';
import { RowError } from '../mapping/rows/input-reader.js';
import type { Cell } from '../values/typed.js';
import type { Call, Method } from './method.js';
import { RowView } from './row-view.js';

/** Throws if the method needs a parameter that is not in `names`. The returned function makes the call for some values. */
export function bindParameters(
  method: Method,
  names: string[],
  template: Template = { records: [] },
): (values: Cell[]) => Call | RowError {
  // Each call has its own column set, so that an earlier call's values do not decide how numbers and dates are read.
  const bind = (cells: Cell[]) => {
    const columnSet = new ColumnSet({ headings: names }, { template, parameters: [], matrix: undefined });
    return { columnSet, callFor: method.bind(new RowView(columnSet, { cells })) };
  };
  const { errors } = bind([]).columnSet;
  if (errors.length > 0)
    throw new LadingError(
      errors.map(({ column }) => ({
        code: 'parameter_missing',
        message: `${method.name} needs one parameter "${column}". Give it one`,
      })),
    );
  return (values) => {
    const { columnSet, callFor } = bind(values);
    const call = callFor(0);
    const ambiguous = columnSet.formats.find(({ ambiguity }) => ambiguity)?.ambiguity;
    return ambiguous ? new RowError(ambiguous.message, undefined, undefined, ambiguous.code, ambiguous.remedy) : call;
  };
}
