// Adds, moves and removes steps. A step's node is moved whole, so its comments and its spelling go with it.
import { type Document, isCollection, isMap, isNode, isScalar, isSeq, type Node, YAMLSeq } from 'yaml';
import type { SettingPath } from '../api/answers.js';
import { type Gap, isWithin } from './steps.js';

const joined = (...comments: (string | null | undefined)[]) => comments.filter(Boolean).join('\n') || undefined;

/** The list, made if it is missing, and laid out in lines so that it can hold comments. */
function listAt(document: Document, path: SettingPath): YAMLSeq {
  if (!isMap(document.contents)) document.contents = document.createNode({});
  const owner = path.slice(0, -1);
  if (owner.length > 0 && !isMap(document.getIn(owner, true))) document.setIn(owner, document.createNode({}));
  const found = document.getIn(path, true);
  const list = isSeq(found) ? found : new YAMLSeq();
  if (list !== found) {
    if (isNode(found)) list.commentBefore = joined(found.commentBefore, found.comment);
    document.setIn(path, list);
  }
  for (let length = 0; length <= path.length; length++) {
    const around = document.getIn(path.slice(0, length), true);
    if (isCollection(around)) around.flow = false;
  }
  // The parser gives the list the comment that stands above its first step.
  const [first] = list.items;
  if (isNode(first) && list.commentBefore) {
    first.commentBefore = joined(list.commentBefore, first.commentBefore);
    list.commentBefore = undefined;
  }
  return list;
}

function pathOf(node: unknown, wanted: Node): SettingPath | undefined {
  if (node === wanted) return [];
  const entries = isSeq(node)
    ? [...node.items.entries()]
    : isMap(node)
      ? node.items.map(({ key, value }) => [String(isScalar(key) ? key.value : key), value] as const)
      : [];
  for (const [name, inner] of entries) {
    const rest = pathOf(inner, wanted);
    if (rest) return [name, ...rest];
  }
  return undefined;
}

/** An `else` with no steps is a mistake, where none at all is not. */
function tidy(document: Document, list: YAMLSeq): void {
  const path = pathOf(document.contents, list);
  if (list.items.length > 0) return;
  if (path?.at(-1) === 'else') document.deleteIn(path);
  else list.flow = true;
}

/** Each of these gives the path that the step then has. */
export function addStep(document: Document, { list, index }: Gap, step: object): SettingPath {
  listAt(document, list).items.splice(index, 0, document.createNode(step));
  return [...list, index];
}

export function copyStep(document: Document, path: SettingPath): SettingPath {
  const [list, index] = [path.slice(0, -1), Number(path.at(-1))];
  const { items } = listAt(document, list);
  items.splice(index + 1, 0, (items[index] as Node).clone());
  return [...list, index + 1];
}

export function moveStep(document: Document, path: SettingPath, gap: Gap): SettingPath {
  if (isWithin(gap.list, path)) return path;
  const [from, to] = [listAt(document, path.slice(0, -1)), listAt(document, gap.list)];
  const index = Number(path.at(-1));
  const [node] = from.items.splice(index, 1) as [Node];
  to.items.splice(from === to && index < gap.index ? gap.index - 1 : gap.index, 0, node);
  tidy(document, from);
  return pathOf(document.contents, node) ?? path;
}

export function removeStep(document: Document, path: SettingPath): void {
  const list = listAt(document, path.slice(0, -1));
  list.items.splice(Number(path.at(-1)), 1);
  tidy(document, list);
}
