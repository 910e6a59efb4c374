import { resolve } from 'node:path';
import type { Format, SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError, type Issue } from '../../core/errors.js';
import { type Cell, shownText } from '../../values/typed.js';
import type { Input } from '../input/input.js';
import { emptyFileError, readAllText } from '../input/text.js';
import type { Source, SourceContext } from '../source.js';
import type { TextDocument } from '../tree/source.js';
import { readMarkup } from '../xml/markup.js';
import { checkWellFormed, openXml } from '../xml/source.js';
import { InputNumbers } from './input-numbers.js';
import { withPlainNumbers } from './plain-numbers.js';
import { jsonToXml, tableToXml, xmlNameOf } from './to-xml.js';
import { MAX_XSLT_INPUT, transform } from './transform.js';

const PIECE = 1 << 16;
const MAX_SKIPS = 100;

async function viewOf(
  name: string,
  original: Source | TextDocument,
  format: Format,
  { trim = true, nulls = [] }: SourceSettings,
  skips: Issue[],
  { see }: InputNumbers,
): Promise<string> {
  if ('batches' in original) {
    const says = (cell: Cell) =>
      nulls.includes(shownText(cell).trim()) ? null : trim && typeof cell === 'string' ? see(cell.trim()) : see(cell);
    const onSkip = (skip: Issue) => skips.length < MAX_SKIPS && skips.push(skip);
    return tableToXml(name, original, {
      maxLength: MAX_XSLT_INPUT,
      isOneRow: format === 'params',
      convert: says,
      onSkip,
    });
  }
  const text = await readAllText(name, original.text(), MAX_XSLT_INPUT, 'a stylesheet');
  if (text.trim() === '') throw emptyFileError(name);
  if (format === 'json') return jsonToXml(name, text, see);
  await checkWellFormed(original);
  return see(text.trimStart());
}

/** Reads a stylesheet's output as XML. The rows are then its items, so lines are their positions. */
export async function openTransformed(
  input: Input,
  original: Source | TextDocument,
  format: Format,
  settings: SourceSettings,
  { folder = '.', parameters = {}, expected = [], signal }: SourceContext,
): Promise<Source> {
  const { xslt = '' } = settings;
  const stylesheet = { path: resolve(folder, xslt), shown: xslt };
  const key = `xslt ${JSON.stringify([folder, settings, parameters])}`;
  const { output, warnings, numbers } = await input.cached(key, async () => {
    const skips: Issue[] = [];
    const written = new InputNumbers();
    const markup = await readMarkup(stylesheet, 'stylesheet');
    const seen =
      'batches' in original
        ? await withPlainNumbers(original, markup, { ...original.notation, ...settings }, settings.nulls ?? [])
        : original;
    const view = await viewOf(input.name, seen, format, settings, skips, written);
    const named = Object.entries(parameters).map(([name, value]) => [xmlNameOf(name), value]);
    return {
      output: await transform(stylesheet, view, {
        parameters: Object.fromEntries(named),
        signal,
      }),
      warnings: [...(('batches' in original && original.warnings) || []), ...skips],
      // With a format of its own, it may group thousands with a point.
      numbers: /decimal-format/.test(markup) ? undefined : written,
    };
  });
  if (!/<[^?!]/.test(output))
    throw new InvalidFileError([
      { file: xslt, message: 'The stylesheet made no element. Check that its templates match the file' },
    ]);
  const document: TextDocument = {
    name: `The output of ${xslt}`,
    async *text() {
      for (let start = 0; start < output.length; start += PIECE)
        yield [output.slice(start, start + PIECE), Math.min((start + PIECE) / output.length, 1)];
    },
    cached: (own, make) => input.cached(`${key} ${own}`, make),
    signal,
  };
  const source = await openXml(document, settings, expected);
  return { ...(numbers?.typed(source) ?? source), warnings: [...warnings, ...(source.warnings ?? [])] };
}
