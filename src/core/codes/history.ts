/** What the history refuses, or cannot do. */
export const HISTORY_CODES = {
  run_not_found: 'There is no run with that id.',
  history_unavailable: 'The history cannot be opened or written.',
} as const;
