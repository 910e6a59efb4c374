// Turns the log of a run in rows mode into the journal that a bulk import leaves, so that show, retry and undo serve both.
import { at } from '../../core/lists.js';
import { encodeCells, type Manifest, type ManifestRecord } from '../../targets/journal.js';
import type { RecordWrite } from '../../targets/row-writer.js';
import type { RecordCounts, RecordSummary } from '../../targets/target.js';
import type { RunFolder } from '../files/run-folder.js';
import type { RowEffects } from './log.js';

export interface WrittenJournal {
  manifest: Manifest;
  /** By the record's position. */
  summaries: Map<number, RecordSummary>;
}

/** Folds the rows that touched one record, since a journal and the counts know each record once. */
class RecordCounter {
  readonly counts: RecordCounts = { inserted: 0, updated: 0, unchanged: 0 };
  isIdentified = true;
  repeats = 0;
  /** By identity: the line that wrote the record last, made negative if the run inserted it, or 0 if nothing has changed. */
  readonly #last = new Map<string, number>();

  constructor(readonly record: ManifestRecord) {}

  count([, line, kind, identity, deed, formerly]: RecordWrite): void {
    const { counts } = this;
    const changed = deed?.changed;
    const isNamed = identity.length > 0;
    this.isIdentified &&= isNamed || kind === 'n';
    const before = isNamed && kind !== 'i' ? this.#last.get(encodeCells(formerly ?? identity)) : undefined;
    if (before !== undefined) this.repeats++;
    if (formerly) this.#last.delete(encodeCells(formerly));
    if (kind === 'n' && before !== undefined) return;
    const now = kind === 'n' || changed?.includes('1') === false ? 0 : changed === undefined ? -line : line;
    const outcomeOf = (state: number) => (state === 0 ? 'unchanged' : state < 0 ? 'inserted' : 'updated');
    if (before !== undefined) counts[outcomeOf(before)]--;
    counts[outcomeOf(now)]++;
    if (isNamed) this.#last.set(encodeCells(identity), now);
  }

  isLast([, line, , identity]: RecordWrite): boolean {
    return Math.abs(this.#last.get(encodeCells(identity)) ?? 0) === line;
  }
}

/** `eachWork` goes through the rows that landed, and is called twice. */
export async function writeJournal(
  manifest: Manifest,
  folder: RunFolder,
  eachWork: (onWork: (work: RowEffects) => void) => Promise<void>,
): Promise<WrittenJournal> {
  const foldings: RecordCounter[] = [];
  for (const record of manifest.records) foldings[record.position] = new RecordCounter(record);
  let { obstacle } = manifest;
  await eachWork(({ touches = [], method, wrote }) => {
    for (const touch of touches) at(foldings, touch[0]).count(touch);
    if (method) obstacle ??= `it called ${method}, and what a method did cannot be taken back`;
    if (wrote) obstacle ??= 'a listener wrote to the database, and what that did is not known';
  });

  const parts = foldings.map((_, position) => ({
    rows: folder.open(`rows-${position}`),
    before: folder.open(`before-${position}`),
  }));
  await eachWork(({ touches = [] }) => {
    for (const touch of touches) {
      const [position, line, kind, identity, deed] = touch;
      const { fingerprint = null, changed, old = [] } = deed ?? {};
      const [folding, { rows, before }] = [at(foldings, position), at(parts, position)];
      const isLast = folding.isIdentified && folding.isLast(touch);
      rows.write(
        encodeCells([String(line), kind, isLast ? fingerprint : null, ...(folding.isIdentified ? identity : [])]),
      );
      if (isLast && changed) before.write(encodeCells([String(line), String(line), changed, ...old]));
    }
  });
  for (const part of parts.flatMap(Object.values)) part.end();

  const ordered = manifest.records.map(({ position }) => at(foldings, position));
  const isParent = (position: number) =>
    manifest.records.some(({ refs }) => refs.some(({ record }) => record === position));
  return {
    manifest: {
      ...manifest,
      obstacle,
      records: ordered.map(({ record, isIdentified }) => (isIdentified ? record : { ...record, identity: [] })),
    },
    summaries: new Map(
      ordered.map(({ record: { position }, counts, repeats }) => [
        position,
        { ...counts, repeats: isParent(position) ? 0 : repeats },
      ]),
    ),
  };
}
