// Finds the records of a table that have changed since the last look.
//
// A field such as updated_at does not order changes: several share a value, and a slow transaction shows an early value
// late. So a look reads back over a stretch that it has read before, and knows by a hash what it has already told.
import { createHash } from 'node:crypto';
import { PIPELINES } from '../../config/pipeline/load.js';
import { Workspace } from '../../config/workspace.js';
import { LadingError } from '../../core/errors.js';
import { figure } from '../../core/wording.js';
import { findField } from '../../mapping/compile/records.js';
import type { Search } from '../../targets/search.js';
import { selectFrom } from '../../targets/sql/statements/search.js';
import { SqlTarget } from '../../targets/sql/target.js';
import type { Target } from '../../targets/target.js';
import type { Cell } from '../../values/typed.js';
import { Connections } from '../pipelines/connections.js';
import { jsonOf } from '../pipelines/data.js';
import { searchValueReader } from '../pipelines/filter.js';

/** Longer than the hour by which local time goes back in autumn. */
const LOOK_BACK = 65 * 60_000;
const MOST_TOLD = 500;
const MOST_REMEMBERED = 1_000_000;
const DAY = 86_400_000;

export interface Watched {
  table: string;
  by: string;
  connection?: string;
}

export interface ChangesPlace {
  /** The fields that are hashed, so that a column added later does not make every record look changed. */
  fields: string[];
  /** Records from this value of `by` on are read. With none, all are. */
  floor: string | null;
  /** The highest value at one time, which becomes the floor once that is long enough ago. */
  next: { floor: string | null; since: number };
  /** The hashes of the records read that need no telling. */
  told: string[];
}

export interface Look {
  /** Absent if it is as it was. */
  place?: ChangesPlace;
  /** Each changed record as JSON, oldest first. */
  changes: string[];
  /** Its calls are counted, so it is asked less often. */
  isService: boolean;
}

async function read(target: Target, search: Search, row: (cells: Cell[]) => void): Promise<void> {
  if (target instanceof SqlTarget) return selectFrom(target.session, search, { headings() {}, row });
  for await (const page of target.search?.(search) ?? []) for (const cells of page) row(cells);
}

/** One mistyped year must not lift the floor above every change to come. */
const isFuture = (value: string) => /^\d{4}-\d\d-\d\d/.test(value) && Date.parse(value.slice(0, 10)) > Date.now() + DAY;

/** With no place to go on from, it tells nothing: the records that are there already are no changes. */
export async function lookForChanges({ watched, place }: { watched: Watched; place?: ChangesPlace }): Promise<Look> {
  const workspace = await Workspace.open();
  const connections = new Connections(workspace);
  try {
    const { catalogue } = await connections.open(watched.connection, PIPELINES.folderOf(workspace), {});
    const { target } = catalogue;
    const table = await catalogue.table(watched.table, {}, false);
    const { fields } = table;
    const by = findField(watched.by, fields, table.name, {});
    const spell = searchValueReader(by);
    const markOf = (cell: Cell | undefined) => {
      const value = cell === undefined ? undefined : spell(cell);
      return typeof value === 'string' && !isFuture(value) ? value : undefined;
    };
    const from = (floor: string | null): Search['where'] => [
      { field: by, is: floor === null ? 'ne' : 'gte', values: [floor] },
    ];

    let floor = place?.floor ?? null;
    if (!place) {
      const sort = [{ field: by, descending: true }];
      await read(target, { table, fields: [by], where: from(null), sort, limit: 1000 }, ([cell]) => {
        floor ??= markOf(cell) ?? null;
      });
    }
    const hashed = place?.fields ?? fields.map(({ name }) => name);
    const before = new Set(place?.told);
    const told = new Set<string>();
    const changes: string[] = [];
    let [highest, isBehind] = [floor, false];
    await read(target, { table, fields, where: from(floor), sort: [{ field: by, descending: false }] }, (cells) => {
      if (isBehind && before.size === 0) return;
      const record = new Map(fields.map(({ name }, i) => [name, cells[i] as Cell]));
      const hash = createHash('sha256')
        .update(jsonOf(hashed.map((name) => record.get(name) ?? null)))
        .digest('base64')
        .slice(0, 16);
      const isNew = place !== undefined && !before.delete(hash) && !told.has(hash);
      isBehind ||= isNew && changes.length === MOST_TOLD;
      if (isNew && isBehind) return;
      if (isNew) changes.push(jsonOf(record));
      told.add(hash);
      highest = markOf(record.get(by.name)) ?? highest;
    });
    if (told.size > MOST_REMEMBERED)
      throw new LadingError(
        `More than ${figure(MOST_REMEMBERED)} records of ${table.name} have a recent ${by.name}. Use a schedule and a search`,
      );

    const next = place?.next ?? { floor, since: Date.now() };
    const advances = !isBehind && Date.now() - next.since > LOOK_BACK;
    const marks = advances ? { floor: next.floor, next: { floor: highest, since: Date.now() } } : { floor, next };
    const isSame = place && !advances && changes.length === 0 && before.size === 0;
    const now = isSame ? undefined : { fields: hashed, ...marks, told: [...told] };
    return { place: now, changes, isService: !(target instanceof SqlTarget) };
  } finally {
    await connections.close();
  }
}
