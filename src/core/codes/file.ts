/** Faults of a file as a whole. */
export const FILE_CODES = {
  file_required: 'The template reads a file, and none was given.',
  file_not_found: 'There is no such file.',
  file_unreadable: 'The file cannot be opened, downloaded or read.',
  file_empty: 'The file is empty.',
  file_changed: 'The file changed while it was read.',
  file_truncated: 'The file ends too early.',
  file_malformed: 'The file is not well-formed for its format.',
  wrong_format: 'The file is not of the format that it was read as.',
  wrong_encoding: "The encoding cannot read the file's bytes.",
  limit_exceeded: 'A size, a count or a depth is past its limit.',
  column_missing: 'The file lacks a column that the template needs.',
  column_duplicated: 'Two columns that are used have one heading.',
  column_unused: 'A column feeds no field.',
} as const;
