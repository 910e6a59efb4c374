// Opens a file of any format as a table. Each format's code loads on first use.
import { resolve } from 'node:path';
import { type Format, formatOf, type SourceSettings } from '../config/schemas/source.js';
import { InvalidFileError, LadingError } from '../core/errors.js';
import { openCsv } from './csv/source.js';
import { decompress, decompressedName } from './input/gzip.js';
import type { Input } from './input/input.js';
import { emptyFileError, readAllText, readText } from './input/text.js';
import { hasRejectsHeader, readAsRejects, startsWithRejectsHeader } from './rejects/file.js';
import type { Source, SourceContext } from './source.js';
import { isStoredRows, openStoredRows } from './stored-rows/file.js';
import { withSkips } from './tables/skips.js';
import { openTextTable } from './tables/text-table.js';
import { withTotals } from './tables/totals.js';
import type { TextDocument } from './tree/source.js';

const MAX_RAW_LENGTH = 100_000_000;
const SNIFFED_BYTES = 40_000;

/** The formats that each setting means something for. With another, it would be passed over in silence. */
const ONLY_FOR: Partial<Record<keyof SourceSettings, Format[]>> = {
  trailer: ['csv', 'fixed'],
  schema: ['csv', 'fixed'],
  xsd: ['xml'],
};

async function openWorkbook(input: Input, settings: SourceSettings, expected: string[]): Promise<Source> {
  return (await import('./xlsx/source.js')).openXlsx(input, settings, expected);
}

/** A rejects file has its own layout, whatever that of the file that it came from was. It may have been saved as a workbook. */
async function openRejects(input: Input, { encoding }: SourceSettings): Promise<Source | undefined> {
  const start = await input.firstBytes(SNIFFED_BYTES);
  if (start.startsWith('PK') && formatOf({}, input.name) === 'xlsx') {
    const table = await openWorkbook(input, { header: 1 }, []).catch(() => undefined);
    return table && hasRejectsHeader(table) ? readAsRejects(table) : undefined;
  }
  if (!startsWithRejectsHeader(start.replace(/^\xef\xbb\xbf|\0/g, ''))) return undefined;
  return readAsRejects(await openCsv(input, { encoding, header: 1 }, []));
}

/** Only what people print has a totals row, so other rows are searched for one only on request. */
function tidied(source: Source, { skipIf, totals, nulls }: SourceSettings, isTable: boolean): Source {
  const rest = withSkips(source, skipIf);
  return (totals ?? isTable) && !source.items ? withTotals(rest, nulls) : rest;
}

async function documentOf(
  input: Input,
  format: Format,
  settings: SourceSettings,
  around: SourceContext,
): Promise<TextDocument> {
  const { folder = '.', signal } = around;
  const declared = format === 'xml' ? await (await import('./xml/events.js')).declaredEncoding(input) : undefined;
  const encoding = settings.encoding ?? declared;
  const document: TextDocument = {
    name: input.name,
    text: () => readText(input, encoding),
    cached: (key, make) => input.cached(`${encoding} ${key}`, make),
    signal,
  };
  if (settings.xsd === undefined) return document;
  const xsd = { path: resolve(folder, settings.xsd), shown: settings.xsd };
  await document.cached(`xsd ${xsd.path}`, async () =>
    (await import('./xml/source.js')).validateDocument(document, xsd),
  );
  return document;
}

async function openTable(
  input: Input,
  format: Format,
  settings: SourceSettings,
  around: SourceContext,
): Promise<Source> {
  if (await isStoredRows(input)) return tidied(await openStoredRows(input), settings, false);
  if (format === 'query' || format === 'params')
    throw new LadingError(
      `The template takes its rows from ${format === 'query' ? 'a query' : 'parameters'}, so it takes no file. Leave the file out`,
    );
  if (format === 'xlsx') return tidied(await openWorkbook(input, settings, around.expected ?? []), settings, true);
  return openTextTable(input, settings, around);
}

export async function openSource(
  file: Input,
  settings: SourceSettings = {},
  around: SourceContext = {},
): Promise<Source> {
  const { expected = [] } = around;
  const format = formatOf(settings, settings.schema ? '' : decompressedName(file.name));
  if (format === 'raw') return { headings: [], hasNoHeader: true, async *batches() {} };
  const input = await decompress(file, around.signal);
  const rejects = await openRejects(input, settings);
  if (rejects) return tidied(rejects, { totals: settings.totals, nulls: settings.nulls }, true);
  for (const [name, formats] of Object.entries(ONLY_FOR)) {
    if (settings[name as keyof SourceSettings] !== undefined && !formats.includes(format))
      throw new InvalidFileError(
        `${input.name} is read as ${format}, and source.${name} is only for ${formats.join(' and ')}. Check the file, or give --format`,
      );
  }

  const isTree = format === 'json' || format === 'xml';
  if (settings.xslt !== undefined) {
    const original = isTree
      ? await documentOf(input, format, settings, around)
      : await openTable(input, format, settings, { ...around, expected: [] });
    const source = await (await import('./xslt/source.js')).openTransformed(input, original, format, settings, around);
    return isTree ? tidied(source, settings, false) : source;
  }
  if (!isTree || (await isStoredRows(input))) return openTable(input, format, settings, around);
  const document = await documentOf(input, format, settings, around);
  if (format === 'xml')
    return tidied(await (await import('./xml/source.js')).openXml(document, settings, expected), settings, false);
  const [{ openTree }, { JSON_SYNTAX }] = await Promise.all([import('./tree/source.js'), import('./json/parser.js')]);
  return tidied(await openTree(document, JSON_SYNTAX, settings.path, expected), settings, false);
}

/** The text that a statement gets as `{Content}`. */
export async function readContent(file: Input, { encoding }: SourceSettings = {}): Promise<string> {
  const input = await decompress(file);
  const text = await readAllText(input.name, readText(input, encoding), MAX_RAW_LENGTH, '{Content}');
  if (text.trim() === '') throw emptyFileError(input.name);
  return text;
}
