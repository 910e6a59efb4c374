// Checks values that a run is thought to have written against the fingerprints in its journal.
import { LineSet } from '../../../core/line-set.js';
import { type Cells, FINGERPRINT_VERSIONS, type ManifestRecord } from '../../journal.js';
import { byOwnName } from '../resolve/links.js';
import type { Column, SqlTable } from '../schema.js';
import type { LoadBatch, Session, WorkColumn } from '../session.js';
import { integer, LINE, WorkTables } from '../work-tables.js';
import { CHANGED, flagOf } from '../write/locked-updates.js';
import { insertedValues, updatedValues } from './recorder.js';
import { RowHasher, rowHashText } from './row-hash.js';

const FINGERPRINT = 'lading_fingerprint';
const BATCH_SIZE = 5000;

export interface SupposedWrite {
  line: number;
  fingerprint: string;
  /** For an update: the fields that it changed. */
  changed: string[] | undefined;
  /** A field that is absent was not written. One that is undefined was, with a value that is not known. */
  values: Partial<Record<string, string | null>>;
}

const loadsAsGiven = ({ parse, needsWorkTable, untyped }: Column) => !parse && !needsWorkTable && !untyped;

/** A stored key may be spelled otherwise than the row that matched it. */
const isLiteralKey = ({ equality, normalize, type }: Column) =>
  equality === 'exact' && !normalize && (type.kind === 'text' || type.kind === 'integer');

/** Returns undefined unless all that the write's fingerprint covers is known. */
function cellsOf({ changed, values }: SupposedWrite, columns: Column[], key: Column[]): Cells | undefined {
  const cells = columns.map((column) => {
    if (changed && !key.includes(column) && !changed.includes(column.name)) return null;
    if (Object.hasOwn(values, column.name)) return loadsAsGiven(column) ? values[column.name] : undefined;
    return changed || column.default !== undefined || column.generatedId ? undefined : null;
  });
  return cells.includes(undefined) ? undefined : (cells as Cells);
}

function* batchesOf(rows: Iterable<Cells>, width: number): Generator<LoadBatch> {
  const batch: Cells[] = [];
  const take = () => {
    const taken = batch.splice(0);
    return { count: taken.length, columns: Array.from({ length: width }, (_, c) => taken.map((row) => row[c])) };
  };
  for (const row of rows) if (batch.push(row) === BATCH_SIZE) yield take();
  if (batch.length > 0) yield take();
}

/** The lines whose values cannot be those that were written. A write that cannot be checked is not among them. */
export async function contradictedLines(
  session: Session,
  table: SqlTable,
  record: ManifestRecord,
  writes: Iterable<SupposedWrite>,
): Promise<LineSet> {
  const lines = new LineSet();
  const { imprints, edition } = record;
  const lists = [imprints?.fields ?? record.covered, [...record.key, ...record.identity], record.fields];
  const [covered = [], key = [], fields = []] = lists.map((names) =>
    names.flatMap((name) => table.fields.filter((column) => column.name === name)),
  );
  const hasAllFields = covered.length + key.length + fields.length === lists.flat().length;
  // A trigger may have changed any value.
  if (!edition || !FINGERPRINT_VERSIONS.includes(edition) || !hasAllFields || table.writeTimeChecks.length > 0)
    return lines;

  const columns = imprints ? covered : [...new Set([...covered, ...key, ...fields])];
  const checksUpdates = key.every(isLiteralKey);
  function* rows(): Generator<Cells> {
    for (const write of writes) {
      const { line, fingerprint, changed } = write;
      const cells = changed && !checksUpdates ? undefined : cellsOf(write, columns, key);
      const flags = changed ? fields.map(({ name }) => Number(changed.includes(name))).join('') : null;
      if (cells) yield [String(line), fingerprint, flags, ...cells];
    }
  }
  const texts = [FINGERPRINT, CHANGED].map((name): WorkColumn => ({ name, like: 'text' }));
  const loaded = [integer(LINE), ...texts, ...byOwnName(columns)];
  const work = new WorkTables(session);
  const supposed = await work.create('supposed', loaded);
  await session.load(supposed.sql, loaded, batchesOf(rows(), loaded.length));

  const { dialect } = session;
  if (imprints) {
    const hasher = new RowHasher(covered, dialect);
    await session.each(`SELECT t.${LINE}, t.${FINGERPRINT}, ${hasher.printed} FROM ${supposed.sql} t`, (row) => {
      if (row[1] !== rowHashText(hasher.hashPrintedRows([row], 2), 0)) lines.add(Number(row[0]));
    });
  } else {
    const flags = fields.map((_, i) => flagOf(`t.${CHANGED}`, i));
    const [inserted, updated] = [insertedValues(covered), updatedValues(fields, key, flags)].map(
      (values) => `CONCAT(${dialect.fingerprint(values, edition)}, '')`,
    );
    await session.each(
      `SELECT t.${LINE} FROM ${supposed.sql} t
       WHERE t.${FINGERPRINT} <> CASE WHEN t.${CHANGED} IS NULL THEN ${inserted} ELSE ${updated} END`,
      ([line]) => lines.add(Number(line)),
    );
  }
  await work.drop(supposed);
  return lines;
}
