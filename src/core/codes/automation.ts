/** Faults of pipelines, queues, schedules and watches. */
export const AUTOMATION_CODES = {
  workflow_failed: 'The pipeline that follows an import did not complete.',
  queue_unavailable: 'The queue cannot be opened.',
  process_exited: 'The process that did the work ended before the work did.',
  attempts_exhausted: 'A queued run or a watched file was given up after too many failed attempts.',
  lease_lost: 'A worker, a server or a watcher did not renew its lease in time, so it stopped its work.',
  share_failed: 'One share of a spread run did not complete.',
  trigger_failed: "A pipeline's trigger could not look for changes at its last poll.",
  watch_not_found: 'There is no watch of that name, or none at all.',
  file_waiting: 'A watched file is left for a later pass.',
  file_unterminated: "A watched file's last line has no line end, so the file may be incomplete.",
  file_grown: 'A watched file starts with the content that an earlier run imported.',
  file_repeated: 'A watched file came again unchanged, and is deleted without an import.',
  file_not_deleted: 'A watched file is not deleted, because the history has no intact copy of it.',
  truncated_row_imported: 'An earlier run imported a row that was cut short, and that cannot be undone.',
} as const;
