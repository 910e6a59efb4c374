// Adds, moves and removes steps. A step's lines are moved as they are, so its comments and its spelling go with it.
import { isCollection, isSeq } from 'yaml';
import { checked, type Edit, insertAt, setAt } from '../editing/yaml/edits.js';
import { depthAt, endOf, itemSpan, nodeAt, startOf } from '../editing/yaml/places.js';
import { indented, item } from '../editing/yaml/print.js';
import { spliced } from '../editing/yaml/splice.js';
import { listOf, type Path, readYaml, valueAt, withValue } from '../editing/yaml/values.js';
import { type Gap, isWithin } from './steps.js';

const MARK = 'placeholder';

const inSequence =
  (...edits: Edit[]): Edit =>
  (text) =>
    edits.reduce((sum, edit) => edit(sum), text);

const gapOf = (path: Path): Gap => ({ list: path.slice(0, -1), index: Number(path.at(-1)) });

/** A list in brackets has no place for a step's lines, so it is written out, with what is in brackets around it. */
const inLines =
  (list: Path): Edit =>
  (text) => {
    const outermost = list
      .map((_, i) => list.slice(0, i + 1))
      .find((path) => {
        const node = nodeAt(text, path);
        return isCollection(node) && node.flow && node.items.length > 0;
      });
    if (!outermost) return text;
    const node = nodeAt(text, outermost);
    if (/\s#.*\n/.test(text.slice(startOf(node), endOf(text, node))))
      throw new Error('These steps are written in brackets, with comments that would be lost. Use the YAML view');
    return inSequence(setAt(outermost, MARK), setAt(outermost, valueAt(readYaml(text).value, outermost)))(text);
  };

function linesOf(text: string, path: Path): string[] {
  const { list, index } = gapOf(path);
  const node = nodeAt(text, list);
  if (!isSeq(node) || node.flow) return item(valueAt(readYaml(text).value, path), path);
  const [from, to] = itemSpan(text, node, index);
  return text
    .slice(from, to)
    .replace(new RegExp(`\\n {0,${depthAt(text, from)}}`, 'g'), '\n')
    .split('\n');
}

const copyTo = (path: Path, { list, index }: Gap): Edit =>
  checked(
    (whole) => withValue(whole, list, listOf(valueAt(whole, list)).toSpliced(index, 0, valueAt(whole, path))),
    (text) => {
      const marked = addStep({ list, index }, { [MARK]: MARK })(text);
      const node = nodeAt(marked, list);
      if (!isSeq(node)) return text;
      const step = node.items[index];
      const dash = marked.lastIndexOf('-', startOf(step));
      const lines = indented(linesOf(text, path), depthAt(marked, dash));
      return spliced(marked, dash, endOf(marked, step), lines.join('\n').trimStart());
    },
  );

/** Where a path points once a step has come in at a gap, or gone from there. */
function shifted(path: Path, { list, index }: Gap, by: 1 | -1): Path {
  const own = path[list.length];
  return isWithin(path, list) && typeof own === 'number' && own >= index ? path.with(list.length, own + by) : path;
}

export const addStep = ({ list, index }: Gap, step: object): Edit =>
  inSequence(inLines(list), insertAt(list, index, step));

export const copyStep = (path: Path): Edit => copyTo(path, { ...gapOf(path), index: gapOf(path).index + 1 });

/** An `else` with no steps is an error, where none at all is not. */
export const removeStep =
  (path: Path): Edit =>
  (text) => {
    const { list } = gapOf(path);
    const isLast = list.at(-1) === 'else' && listOf(valueAt(readYaml(text).value, list)).length === 1;
    return inSequence(setAt(path, undefined), ...(isLast ? [setAt(list, undefined)] : []))(text);
  };

/** The gap must not be inside the step. */
export const moveStep = (path: Path, gap: Gap): Edit =>
  inSequence(copyTo(path, gap), removeStep(shifted(path, gap, 1)));

export const pathAfterMove = (path: Path, gap: Gap): Path =>
  shifted([...gap.list, gap.index], gapOf(shifted(path, gap, 1)), -1);
