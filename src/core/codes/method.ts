/** Faults of methods, listeners and plugins. */
export const METHOD_CODES = {
  method_failed: 'A method or a listener failed.',
} as const;
