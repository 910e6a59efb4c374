import type { SourceSettings } from '../../config/schemas/source.js';
import type { Cell, TypedValue } from '../../values/typed.js';

/** Spaces of any kind, but not line ends: a value can have those only inside quotes, where they are meant. */
const isSpace = (char: string | undefined) =>
  char !== undefined && char !== '\n' && char !== '\r' && char.trim() === '';
const mayBeSpace = (code: number) => code <= 32 || code >= 160;

function trimmed(text: string): string {
  if (text === '' || !(mayBeSpace(text.charCodeAt(0)) || mayBeSpace(text.charCodeAt(text.length - 1)))) return text;
  let [start, end] = [0, text.length];
  while (isSpace(text[start])) start++;
  while (end > start && isSpace(text[end - 1])) end--;
  return text.slice(start, end);
}

/** Builds a function that returns a cell's value, `null` for a null or a text in `nulls`, or `undefined` for a blank. */
export function cellReader(
  { trim = true, nulls = [] }: SourceSettings,
  isText: boolean,
): (cell: Cell) => string | TypedValue | null | undefined {
  const keepsSpaces = isText && !trim;
  const markers = nulls.length > 0 ? new Set(nulls) : undefined;
  return (cell) => {
    if (typeof cell !== 'string') return cell && markers?.has(cell.shown) ? null : cell;
    const text = keepsSpaces ? cell : trimmed(cell);
    if (markers?.has(text)) return null;
    return text === '' ? undefined : text;
  };
}

/** Like `cellReader`, but a typed value becomes the text that it is shown as. */
export function textReader(settings: SourceSettings, isText: boolean): (cell: Cell) => string | null | undefined {
  const readCell = cellReader(settings, isText);
  return (cell) => {
    const value = readCell(cell);
    return typeof value === 'object' && value !== null ? value.shown : value;
  };
}
