// A JSON or XML file as a table. It is read twice: first for its columns, which any item may add to, and then for its rows.

import { InvalidFileError } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { looseName, suggestion } from '../../core/names.js';
import { figure, quoted } from '../../core/wording.js';
import { mapBatches } from '../batches.js';
import type { TextChunks } from '../input/text.js';
import { MAX_ROW_LENGTH, type RowBatch, type Source } from '../source.js';
import { checkColumnCount } from '../tables/header.js';
import { detectItemPath, isOneItem, mixedKindsWarning } from './envelope.js';
import { Flattener, TreeStructure } from './flattener.js';
import type { Member } from './item-schema.js';

/** A batch has a cell for each column of each row, so sparse items of many columns are read in shorter pieces. */
const CHARACTERS_BY_COLUMNS = 2 ** 22;

export class ItemTooLongError extends InvalidFileError {
  constructor(file: string, line: number) {
    super(
      `The item on line ${line} of ${file} is longer than the limit of ${figure(MAX_ROW_LENGTH)} characters. If the rows are inside it, name their list with --path (source.path)`,
    );
  }
}

/** Takes a file's text in pieces that may be cut anywhere. */
export interface Parser {
  push(text: string): void;
  end(): void;
}

/** A file's text, and a place to keep what has been learnt of it. */
export interface TextDocument {
  name: string;
  text(): TextChunks;
  cached<T>(key: string, make: () => Promise<T>): Promise<T>;
  signal?: AbortSignal;
}

export interface TreeSyntax {
  /** How many levels there are with no path. */
  levels: number;
  parser(name: string, flattener: Flattener): Parser;
}

export async function* parseBatches(
  { text, signal }: TextDocument,
  parser: Parser,
  take: (fraction: number) => RowBatch,
  columns = 1,
): AsyncGenerator<RowBatch> {
  const step = Math.ceil(CHARACTERS_BY_COLUMNS / columns);
  for await (const [piece, fraction] of text()) {
    signal?.throwIfAborted();
    for (let start = 0; start < piece.length; start += step) {
      parser.push(piece.slice(start, start + step));
      yield take(fraction);
    }
  }
  parser.end();
  yield take(1);
}

function read(
  document: TextDocument,
  syntax: TreeSyntax,
  survey: TreeStructure,
  isSurvey: boolean,
): AsyncGenerator<RowBatch> {
  const flattener = new Flattener(survey, isSurvey);
  const columns = survey.schemas.reduce((sum, outline) => sum + outline.columns.length, 1);
  return parseBatches(
    document,
    syntax.parser(document.name, flattener),
    (fraction) => flattener.take(fraction),
    columns,
  );
}

function scanStructure(
  document: TextDocument,
  syntax: TreeSyntax,
  written: string | undefined,
): Promise<TreeStructure> {
  return document.cached(`survey ${syntax.levels} ${written}`, async () => {
    const path = written?.split(/[./]/).filter(Boolean);
    const survey = new TreeStructure(document.name, path, path ? path.length + 1 : syntax.levels);
    try {
      for await (const _ of read(document, syntax, survey, true));
    } catch (error) {
      if (path || survey.rows > 1 || !(error instanceof ItemTooLongError)) throw error;
      survey.overflow = error;
    }
    // Where nothing else stands in the missing step's place, the path may be right, and the file without items.
    if (path && survey.stepsFound < path.length && at(survey.siblingNames, survey.stepsFound).size > 0) {
      const step = at(path, survey.stepsFound);
      const others = suggestion(step, [...at(survey.siblingNames, survey.stepsFound)]);
      throw new InvalidFileError(
        `${document.name} has no ${quoted(step)} where the path ${quoted(written ?? '')} leads${survey.stepsFound === 0 && syntax.levels > 1 ? ', which starts below the root' : ''}.${others}`,
      );
    }
    return survey;
  });
}

/** A wrapper that has no fields, such as `<lines>`, may be left out of `parent.parent.`. */
function columnsOf(
  { schemas: outlines }: TreeStructure,
  expected: Set<string>,
): { heading: string; isWhole: boolean }[] {
  let filled = 0;
  return outlines.toReversed().flatMap(({ columns }, up) => {
    if (up > 0 && columns.length > 0) filled++;
    return columns.map(({ name, isObject: isWhole }) => {
      const [short, full] = ['parent.'.repeat(filled) + name, 'parent.'.repeat(up) + name];
      return { heading: expected.has(looseName(short)) && !expected.has(looseName(full)) ? short : full, isWhole };
    });
  });
}

/** A file with no items has no columns to show, so it is taken to have those that are expected. */
export const emptySource = (expected: string[]): Source => ({
  headings: [...new Map(expected.map((name) => [looseName(name), name])).values()],
  hasNoHeader: true,
  async *batches() {},
});

/** Adds the enclosing items that hold no rows. The file's one outermost item is only its envelope, unless a field of it is expected. */
function withChildless(source: Source, survey: TreeStructure, known: Set<string>): Source {
  const { childless, parentCounts: enclosing, schemas: outlines, lastLine } = survey;
  const isExpected = ({ name }: Member) => known.has(looseName('parent.'.repeat(outlines.length - 1) + name));
  const isEnvelope = childless.isOnlyOutermost && enclosing[0] === 1 && !at(outlines, 0).columns.some(isExpected);
  if (childless.count === 0 || isEnvelope) return source;
  return mapBatches(source, async function* (batches) {
    yield* batches;
    yield* childless.batches(lastLine, source.headings.length);
  });
}

export async function openTree(
  document: TextDocument,
  syntax: TreeSyntax,
  path: string | undefined,
  expected: string[],
): Promise<Source> {
  const survey = await scanStructure(document, syntax, path);
  const known = new Set(expected.map(looseName));
  const nothing = () => {
    if (survey.firstError)
      throw new InvalidFileError(`${document.name} has no items with named values. ${survey.firstError}`);
    return withChildless(emptySource(expected), survey, known);
  };
  if (survey.rows === 0 && !survey.overflow) return nothing();
  if (path === undefined) {
    if (!survey.overflow && isOneItem(survey, known))
      return openTree(document, { ...syntax, levels: 1 }, undefined, expected);
    const inner = detectItemPath(document.name, survey, known);
    if (inner !== undefined) {
      const source = await openTree(document, syntax, inner, expected);
      const message = `The only list in the file, ${quoted(inner)}, is empty`;
      return source.hasNoHeader ? { ...source, warnings: [{ message }] } : source;
    }
    if (survey.overflow) throw survey.overflow;
  }
  const columns = columnsOf(survey, known);
  if (columns.length === 0) return nothing();
  checkColumnCount(document.name, columns.length);
  const source: Source = {
    headings: columns.map(({ heading }) => heading),
    objectColumns: new Set(columns.flatMap(({ heading, isWhole }) => (isWhole ? heading : []))),
    hasErrorCells: true,
    detectedSettings: { path },
    warnings: mixedKindsWarning(survey),
    batches: () => read(document, syntax, survey, false),
  };
  return withChildless(source, survey, known);
}
