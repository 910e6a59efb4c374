/** Why a target does not take a row. Bulk mode, rows mode and the services share these. */
export const ROW_CODES = {
  key_blank: "The row's key is blank.",
  key_ambiguous: "The row's key matches several records.",
  key_repeated: 'Several rows have one key, and are merged into one record.',
  lookup_not_found: 'A lookup finds no record.',
  lookup_ambiguous: 'A lookup finds several records.',
  operation_not_allowed: 'The row needs an insert or an update that the template does not allow.',
  not_null_violation: 'A field that must have a value would have none.',
  unique_violation: 'Another record or row has the same value in a unique field.',
  foreign_key_violation: 'The row points at a record that does not exist, or would leave others pointing at none.',
  check_violation: 'The record would break a check constraint.',
  row_refused: 'The target refused the row, as a trigger does.',
  stale_row: 'The row is skipped, because newer data has its key.',
  outcome_unknown: 'Whether the row had its effect is not known.',
  row_not_run: 'The run stopped before it came to the row.',
} as const;
