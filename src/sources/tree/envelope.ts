// Finds the items of a file that has no path, where they are not simply the children of its root.
import { at } from '../../lists.js';
import { looseName } from '../../names.js';
import { BadFile, type Problem } from '../../problems.js';
import { listed } from '../../wording.js';
import type { Survey } from './flattener.js';

/** The root of an XML envelope has a few children, such as a header and a list. */
const MAX_ENVELOPES = 5;

/** Each name that the root's children have, with the columns that those fill. */
function kindsOf({ kinds, outlines }: Survey): { name: string; columns: string[] }[] {
  const { columns } = at(outlines, outlines.length - 1);
  return [...kinds].map(([name, { cells }]) => ({
    name,
    columns: columns.filter(({ cell }) => cells.has(cell)).map((member) => member.name),
  }));
}

/** Whether the root's children are the fields of one item, as in `<order><id>1</id><city>Hull</city></order>`. */
export function isOneItem(survey: Survey, known: Set<string>): boolean {
  if (survey.kinds.size < 2 || survey.kinds.size < survey.rows) return false;
  const fields = kindsOf(survey).filter(({ name, columns }) => columns.every((column) => column === name));
  return known.size > 0 ? fields.some(({ name }) => known.has(looseName(name))) : fields.length === survey.rows;
}

/** `known` has the expected names, as `looseName` gives them. Gives nothing if the root's children are the items. */
export function innerPath(file: string, survey: Survey, known: Set<string>): string | undefined {
  const isKnown = (name: string) => known.has(looseName(name));
  const kinds = kindsOf(survey);
  const [fitting, rival] = kinds.filter(({ columns }) => columns.some(isKnown));
  // The others are then a header or a footer.
  if (fitting) return kinds.length > 1 && !rival ? fitting.name : undefined;
  const isAround = survey.outlines
    .slice(0, -1)
    .some(({ columns }) => columns.some(({ name }) => isKnown(`parent.${name}`)));
  const isLate = at(survey.outlines, survey.outlines.length - 1).columns.some(({ name }) => isKnown(name));
  if (isAround || isLate || survey.rows > (known.size > 0 ? MAX_ENVELOPES : 1)) return undefined;

  const { lists, emptyLists } = survey;
  // XML does not mark a list, so one that holds a single item shows only by that item's names.
  const holders = kinds.flatMap(({ name, columns }) =>
    columns.flatMap((column) => {
      const steps = [name, ...column.split('.')].filter(Boolean);
      return isKnown(steps.pop() ?? '') ? steps.join('.') : [];
    }),
  );
  const outermost = holders.filter((holder) => !holders.some((other) => holder.startsWith(`${other}.`)));
  // A list inside the only item, such as an order's lines, is not the list of items.
  const own = [...lists].filter(
    (list) => !outermost.some((holder) => list.startsWith(`${holder}.`) && !holders.includes(list)),
  );
  const [only, ...others] =
    own.length > 0 ? own : outermost.length > 0 ? new Set(outermost) : known.size > 0 ? emptyLists : [];
  if (only === undefined || others.length === 0) return only;
  throw new BadFile(
    `${file} has several lists: ${listed([only, ...others])}. Name the one to import with --path (source.path)`,
  );
}

export function mixtureOf({ kinds }: Survey): Problem[] {
  if (kinds.size < 2) return [];
  const names = listed([...kinds.keys()].map((name) => `<${name}>`));
  return [
    { message: `Each child of the root is read as a row: ${names}. For only one kind, give --path (source.path)` },
  ];
}
