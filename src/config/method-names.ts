import { looseName } from '../core/names.js';

export const METHOD_NAME = /^[^/]+\/[^/]+$/;

export const BUILT_IN_METHODS = [
  'Document/Generate',
  'Message/Send',
  'Score/Calculate',
  'Workflow/Start',
  'Task/Create',
] as const;

const loosely = (name: string) => name.split('/').map(looseName).join('/');

/** Like all names, method names match whatever their case, spaces and punctuation. */
export const isSameMethod = (a: string, b: string) => a === b || loosely(a) === loosely(b);
