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
  statement_failed: "A template's SQL statement failed.",
} as const;
