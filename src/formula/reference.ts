import type { FunctionReference } from './functions/declaration.js';
import { FUNCTIONS } from './functions/index.js';

export type { FunctionReference };

/** Every function as plain data, for the manual and for editors. */
export const FUNCTION_REFERENCE: FunctionReference[] = [...FUNCTIONS.values()].map(
  ({ name, category, signature, description, examples }) => ({ name, category, signature, description, examples }),
);
