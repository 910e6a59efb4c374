/** Faults of a database or a service as a whole. */
export const TARGET_CODES = {
  connection_failed: 'A server cannot be reached.',
  connection_lost: 'The connection to a server was lost.',
  authentication_failed: 'A server refused the credentials.',
  tls_failed: 'A secure connection cannot be made, or its certificate is not trusted.',
  permission_denied: 'The user lacks a right that is needed.',
  lock_timeout: 'Another import or the application held a lock for too long.',
  disk_full: 'A disk has no room.',
  target_error: 'The target reported a fault of another kind.',
  concurrent_change: 'The application changed the same records during the run.',
  ids_exhausted: "A table's sequence or counter has too few values left.",
  validation_failed: "A template's validate statement returned rows.",
  statement_failed: "A template's SQL statement failed.",
  index_missing: 'No index serves a search that is made for each row, so the run is slow.',
  undo_impossible: 'The run cannot be undone.',
} as const;
