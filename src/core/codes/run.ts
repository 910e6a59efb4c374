/** What stops a run or a command, or is said of it as a whole. */
export const RUN_CODES = {
  interrupted: 'The run was stopped by a signal or by a person.',
  internal_error: 'Lading met a fault that it does not expect.',
  unclassified: 'The issue was stored by a version that had no codes.',
} as const;
