/** Faults of pipelines, queues, schedules and watches. */
export const AUTOMATION_CODES = {
  workflow_failed: 'The pipeline that follows an import did not complete.',
} as const;
