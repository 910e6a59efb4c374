// Finds the items of a file that has no path, where they are not simply the children of its root.

import { InvalidFileError, type Issue } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { looseName } from '../../core/names.js';
import { listed } from '../../core/wording.js';
import type { TreeStructure } from './flattener.js';

/** The root of an XML envelope has a few children, such as a header and a list. */
const MAX_ENVELOPES = 5;

/** Each name that the root's children have, with the columns that those fill. */
function kindsOf({ kinds, schemas: outlines }: TreeStructure): { name: string; columns: string[] }[] {
  const { columns } = at(outlines, outlines.length - 1);
  return [...kinds].map(([name, { cells }]) => ({
    name,
    columns: columns.filter(({ cell }) => cells.has(cell)).map((member) => member.name),
  }));
}

/** Whether the root's children are the fields of one item, as in `<order><id>1</id><city>Hull</city></order>`. */
export function isOneItem(survey: TreeStructure, known: Set<string>): boolean {
  if (survey.kinds.size < 2 || survey.kinds.size < survey.rows) return false;
  const fields = kindsOf(survey).filter(({ name, columns }) => columns.every((column) => column === name));
  return known.size > 0 ? fields.some(({ name }) => known.has(looseName(name))) : fields.length === survey.rows;
}

const outermostOf = (paths: string[]) =>
  [...new Set(paths)].filter((path) => !paths.some((other) => path.startsWith(`${other}.`)));

/** The paths in an envelope that may lead to the items. */
function candidatePaths(survey: TreeStructure, known: Set<string>): string[] {
  // XML does not mark a list, so one that holds a single item shows only by that item's names.
  const holders = kindsOf(survey).flatMap(({ name, columns }) =>
    columns.flatMap((column) => {
      const steps = [name, ...column.split('.')].filter(Boolean);
      return known.has(looseName(steps.pop() ?? '')) ? steps.join('.') : [];
    }),
  );
  // A list inside the only item may be a part of it, as an order's lines are. Only XML has shown the names in that list.
  const lists = outermostOf([...survey.lists]).flatMap((list) => {
    const around = outermostOf(holders).filter((holder) => list.startsWith(`${holder}.`));
    return around.length === 0 || holders.includes(list) || survey.kinds.has('') ? [...around, list] : around;
  });
  if (lists.length > 0) return [...new Set(lists)];
  return holders.length > 0 || known.size === 0 ? outermostOf(holders) : [...survey.emptyLists];
}

/** `known` has the expected names, as `looseName` gives them. Gives nothing if the root's children are the items. */
export function detectItemPath(file: string, survey: TreeStructure, known: Set<string>): string | undefined {
  const isKnown = (name: string) => known.has(looseName(name));
  const [fitting, rival] = kindsOf(survey).filter(({ columns }) => columns.some(isKnown));
  // The others are then a header or a footer.
  if (fitting) return survey.kinds.size > 1 && !rival ? fitting.name : undefined;
  const hasKnown = survey.schemas
    .toReversed()
    .some(({ columns }, up) => columns.some(({ name }) => isKnown('parent.'.repeat(up) + name)));
  if (hasKnown || survey.rows > (known.size > 0 ? MAX_ENVELOPES : 1)) return undefined;
  const [only, ...others] = candidatePaths(survey, known);
  if (only === undefined || others.length === 0) return only;
  throw new InvalidFileError(
    `${file} has several lists: ${listed([only, ...others])}. Name the one to import with --path (source.path)`,
  );
}

export function mixedKindsWarning({ kinds }: TreeStructure): Issue[] {
  if (kinds.size < 2) return [];
  const names = listed([...kinds.keys()].map((name) => `<${name}>`));
  return [
    { message: `Each child of the root is read as a row: ${names}. For only one kind, give --path (source.path)` },
  ];
}
