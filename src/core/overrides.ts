/** The guards that a person can switch off, each with what it then allows. `force` switches off all of them. */
export const OVERRIDES = {
  duplicates: 'append or run rows that an earlier run may have landed already',
  staleRows: 'write rows although newer data has their key',
  unknownOutcome: 'run rows again whose first outcome is not known',
  partialFile: 'run statements that write on a part of a file',
  undoneRun: 'retry the failed rows of a run that was undone',
  otherTarget: 'retry or undo a run in another database than it wrote to',
} as const;

export type Override = keyof typeof OVERRIDES;
export type Overrides = ReadonlySet<Override>;

export const OVERRIDE_NAMES = Object.keys(OVERRIDES) as Override[];

export function overridesOf({ force, override = [] }: { force?: boolean; override?: Override[] }): Overrides {
  return new Set(force ? OVERRIDE_NAMES : override);
}
