// Old news never overwrites new.
import { append } from '../lists.js';
import { Stop } from '../problems.js';
import { type Cells, lineOf, type ManifestRecord } from '../targets/journal.js';
import type { NewerData } from '../targets/rows.js';
import type { MergeJob, Script, Table } from '../targets/target.js';
import { bringHere } from './copies.js';
import type { History } from './history.js';
import { eachTouch, failuresOf } from './outcomes.js';
import { hasLanded, originOf, type RunRecord } from './record.js';

const overlap = (a: Pick<Table, 'id' | 'partOf'>, b: Table) => a.id === b.id || a.partOf === b.id || a.id === b.partOf;

const isPartlyUndone = ({ undone }: RunRecord) => Object.values(undone?.records ?? {}).some(({ left }) => left > 0);

/** The record by which a run appended to one of these tables. */
function appendedBy(run: RunRecord, tables: Table[]): ManifestRecord | undefined {
  // A commit whose outcome is unknown may have landed.
  const { manifest, records } = { ...run, ...(run.status === 'interrupted' && run.pending?.outcome) };
  return manifest?.records.find(
    ({ appends, table, name, unsure }) =>
      appends && (records[name]?.inserted || unsure) && tables.some((other) => overlap(table, other)),
  );
}

/** Refuses a file that has been appended to one of these tables before, unless all of that was undone. */
export async function refuseSecondAppend(
  history: History,
  target: string | undefined,
  sha256: string,
  tables: Table[],
): Promise<void> {
  for (const run of await history.store.find({ target })) {
    if (run.sha256 !== sha256 || (run.status === 'undone' && !isPartlyUndone(run))) continue;
    const appended = appendedBy(run, tables);
    if (!appended) continue;
    throw new Stop(
      `This file was already appended to ${appended.table.name} by run ${run.run}. Undo that run, or add --force to append it again`,
    );
  }
}

/** A statement that deletes what the file lacks would, given only a file's failed rows, delete all that landed. */
export function refuseDeletesForPart(script: Script): void {
  for (const step of [...script.import, ...script.results]) {
    if (typeof step === 'number' || !step.deletes) continue;
    const message = `These are only a file's failed rows, and the statement ${step.start} may delete those that landed. Import the whole file again, or add --force`;
    throw new Stop([{ ...step.place, message }]);
  }
}

/** A mended rejects file has no key to tell which failed rows it held, so a retry after it could append them twice. */
export async function refuseRetryAfterRejects(history: History, run: RunRecord, tables: Table[]): Promise<void> {
  const { since, origin } = await familyOf(history, run);
  for (const later of since.filter((each) => each.isRejects && hasLanded(each) && originOf(each) !== origin.run)) {
    const appended = appendedBy(later, tables);
    if (!appended) continue;
    throw new Stop(
      `Run ${later.run} has since appended a rejects file to ${appended.table.name}. If that did not hold these rows, add --force`,
    );
  }
}

/** The import that a run is, or retries, and `since`: that import, the later ones to its target, and the retries of them all. */
export async function familyOf(history: History, run: RunRecord): Promise<{ origin: RunRecord; since: RunRecord[] }> {
  const origin = run.retryOf ? await history.find(run.retryOf) : run;
  const newestFirst = await history.store.find({ target: origin.target });
  const ages = new Map(newestFirst.map((each, age) => [each.run, age]));
  const ageOf = (each: RunRecord) => ages.get(originOf(each)) ?? Infinity;
  return { origin, since: newestFirst.filter((each) => ageOf(each) <= ageOf(origin)) };
}

/** The lines that failed in a run, and that neither a retry nor, short of `force`, a later append of the same file has landed. */
export async function stillFailed(history: History, run: RunRecord, force = false): Promise<Set<number>> {
  const failed = new Set<number>();
  for (const [line, { outcome }] of await failuresOf(history.keptFolderOf(run)))
    if (outcome === 'failed' || run.retryOf) failed.add(line);
  const { origin, since } = await familyOf(history, run);
  const isAppendedAgain = (other: RunRecord) =>
    other.run !== origin.run &&
    other.sha256 === origin.sha256 &&
    other.manifest?.records.some(({ appends, name }) => appends && name in origin.records);
  for (const other of since.filter((each) => each.retryOf === origin.run || (!force && isAppendedAgain(each)))) {
    if (other.pending)
      throw new Stop(`Whether run ${other.run} landed is not known yet. See it with: lading show ${other.run}`);
    if (!hasLanded(other) && !isPartlyUndone(other)) continue;
    await bringHere(history, other);
    const folder = history.keptFolderOf(other);
    const again = await failuresOf(folder);
    for await (const rows of folder.read('lines')) {
      for (const [first, last] of rows)
        for (let line = Number(first); line <= Number(last); line++) if (!again.has(line)) failed.delete(line);
    }
  }
  return failed;
}

/** Hears that a record, known by these values of some fields, was touched. The function tells what that means for a retry's line. */
type OnNewer = (values: Cells, reasonFor: (line: number) => string | undefined, isSameFile: boolean) => void;

/** Goes through what a later line of a run's file, or a later import, has touched in a table. */
async function eachNewer(
  history: History,
  run: RunRecord,
  table: Table,
  hearerOf: (fields: string[]) => Promise<OnNewer>,
): Promise<void> {
  const { origin, since } = await familyOf(history, run);
  for (const other of since.filter(hasLanded)) {
    const isSameFile = originOf(other) === origin.run;
    const byOther = () => `run ${other.run} has imported its key since`;
    for (const record of other.manifest?.records ?? []) {
      if (!overlap(record.table, table)) continue;
      if (other.purged) {
        throw new Stop(
          `The later run ${other.run} was purged, so there is no telling which rows it has overtaken. Add --force to retry them all the same`,
        );
      }
      await bringHere(history, other);
      const folder = history.keptFolderOf(other);
      const failures = await failuresOf(folder);
      const hearers = new Map<string[], OnNewer>();
      for (const fields of [record.identity, record.key])
        if (fields.length > 0) hearers.set(fields, await hearerOf(fields));
      await eachTouch(folder, record, (touchedOn, _, fields, values) => {
        const byLine = (line: number) => (touchedOn > line ? `line ${touchedOn} has imported its key` : undefined);
        if (!failures.has(touchedOn)) hearers.get(fields)?.(values, isSameFile ? byLine : byOther, isSameFile);
      });
    }
  }
}

/** For rows mode, where a row's record is known only when its turn comes. `inFile` gives the file's line for a merge's. */
export async function newerRecords(
  history: History,
  run: RunRecord,
  table: Table,
  inFile: (line: number) => number,
): Promise<NewerData[]> {
  const found: NewerData[] = [];
  await eachNewer(history, run, table, async (fields) => {
    const reasons = new Map<string, Parameters<OnNewer>[1][]>();
    const reasonFor = (values: Cells, line: number) =>
      reasons
        .get(lineOf(values))
        ?.map((each) => each(inFile(line)))
        .find(Boolean);
    found.push({ fields, reasonFor });
    return (values, reason) => append(reasons, lineOf(values), reason);
  });
  return found;
}

/** Tells which rows of a retry match a record that a later line of the same file, or a later import, has touched. */
export function newerData(history: History, run: RunRecord): NonNullable<MergeJob['outdated']> {
  return async (table, matchesBy) => {
    const reasons = new Map<number, string>();
    if ((await matchesBy([])).size === 0) return reasons;
    await eachNewer(history, run, table, async (fields) => {
      const matches = await matchesBy(fields);
      return (values, reasonFor, isSameFile) => {
        for (const line of matches.get(table.spell?.(fields, values) ?? lineOf(values)) ?? []) {
          const reason = reasonFor(line);
          if (reason && !(isSameFile && reasons.has(line))) reasons.set(line, reason);
        }
      };
    });
    return reasons;
  };
}
