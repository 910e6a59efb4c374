// A method called with values that come from no file: by a statement, or by a pipeline's step.

import type { Template } from '../config/template/schema.js';
import { LadingError } from '../core/errors.js';
import { ColumnSet } from '../mapping/bind/column-set.js';
import { RowError } from '../mapping/rows/input-reader.js';
import type { Cell } from '../values/typed.js';
import type { Call, Method } from './method.js';
import { RowView } from './row-view.js';

/** Throws a `Stop` if the method needs a parameter that is not among these. The function gives the call for some values. */
export function bindParameters(
  method: Method,
  names: string[],
  template: Template = { records: [] },
): (values: Cell[]) => Call | RowError {
  // Each call stands alone, so that no value of an earlier one settles how its numbers and dates are read.
  const fitted = (cells: Cell[]) => {
    const sheet = new ColumnSet({ headings: names }, { template, parameters: [], matrix: undefined });
    return { sheet, callFor: method.bind(new RowView(sheet, { cells })) };
  };
  const { errors: faults } = fitted([]).sheet;
  if (faults.length > 0)
    throw new LadingError(
      faults.map(({ column }) => ({ message: `${method.name} needs one parameter "${column}". Give it one` })),
    );
  return (values) => {
    const { sheet, callFor } = fitted(values);
    const call = callFor(0);
    const doubt = sheet.formats.find(({ ambiguity }) => ambiguity)?.ambiguity;
    return doubt ? new RowError(doubt.message) : call;
  };
}
