// Reads the schema.ini of Microsoft's text driver.

import type { SourceSettings } from '../../config/schemas/source.js';
import { InvalidFileError, LadingError } from '../../core/errors.js';
import { append } from '../../core/lists.js';
import { nameFinder, suggestion } from '../../core/names.js';
import { listed, quoted } from '../../core/wording.js';
import { isDateFormat } from '../../values/date-format.js';
import { Input } from '../input/input.js';
import { readAllText, readText } from '../input/text.js';
import type { NamedFile } from '../source.js';

const MAX_LENGTH = 10_000_000;

export interface DeclaredColumn {
  name: string;
  type: DeclaredType;
  width?: number;
  precision?: number;
  scale?: number;
  dateFormat?: string;
}

export interface Section {
  /** The section's keys, translated to a template's settings. */
  settings: SourceSettings;
  columns: DeclaredColumn[];
  hasExactLength: boolean;
  currency: { symbol?: string; decimal?: string; thousand?: string };
}

const TYPES = {
  bit: 'bit',
  byte: 'byte',
  short: 'short',
  integer: 'short',
  long: 'long',
  currency: 'currency',
  single: 'number',
  double: 'number',
  float: 'number',
  decimal: 'number',
  datetime: 'date',
  date: 'date',
  text: 'text',
  char: 'text',
  memo: 'text',
  longchar: 'text',
  binary: 'text',
  ole: 'text',
} as const;
export type DeclaredType = (typeof TYPES)[keyof typeof TYPES];

/** `ANSI` means the writer's system code page, which is assumed to be that of US Windows. */
const CHARACTER_SETS: Record<string, string> = {
  ansi: 'windows-1252',
  unicode: 'utf-16le',
  'utf-8': 'utf-8',
  utf8: 'utf-8',
  65001: 'utf-8',
  1200: 'utf-16le',
  1201: 'utf-16be',
  866: 'ibm866',
  874: 'windows-874',
  932: 'shift_jis',
  936: 'gbk',
  949: 'euc-kr',
  950: 'big5',
  20127: 'us-ascii',
  28591: 'iso-8859-1',
  28592: 'iso-8859-2',
  28605: 'iso-8859-15',
  10000: 'macintosh',
};
/** Keys that only control how the driver writes, or that are not needed to read amounts. */
const IGNORED = 'MaxScanRows NumberDigits CurrencyDigits NumberLeadingZeros CurrencyPosFormat CurrencyNegFormat'.split(
  ' ',
);
const COLUMN = /^(?:"([^"]*)"|(\S+))(?:\s+([a-z]+))?(.*)$/i;

type ErrorFactory = (line: number | undefined, message: string) => LadingError;
type Entry = { key: string; value: string; line: number };

function parseSections(text: string, errorAt: ErrorFactory): Map<string, Entry[]> {
  const sections = new Map<string, Entry[]>();
  let entries: Entry[] | undefined;
  for (const [i, rawText] of text.split(/\r\n?|\n/).entries()) {
    const line = rawText.trim();
    const title = /^\[(.*)\]$/.exec(line)?.[1]?.trim();
    const [, key, value = ''] = /^([^=]+?)\s*=\s*(.*)$/.exec(line) ?? [];
    if (line === '' || /^[;#]/.test(line)) continue;
    if (title !== undefined) {
      entries = [];
      sections.set(title, entries);
    } else if (key && entries) entries.push({ key, value, line: i + 1 });
    else throw errorAt(i + 1, `${quoted(line)} is neither a [file name] nor a Key=value below one`);
  }
  return sections;
}

/** The driver writes minutes as `nn`, and a template as `mm` after the hour. */
const dateFormatOf = (rawText: string) => rawText.replace(/^"|"$/g, '').replace(/nn?/gi, 'mm');

function parseColumn(value: string): DeclaredColumn | string {
  const [, inQuotes, bare, typeName = 'text', rest = ''] = COLUMN.exec(value) ?? [];
  const name = inQuotes ?? bare;
  if (!name) return 'The column has no name. Write it as Col1=Name Text Width 10';
  if (!Object.hasOwn(TYPES, typeName.toLowerCase()))
    return `${quoted(typeName)} is not a type. Put double quotes around a name that has spaces.${suggestion(typeName, Object.keys(TYPES))}`;
  const column: DeclaredColumn = { name, type: TYPES[typeName.toLowerCase() as keyof typeof TYPES] };
  const unparsed = rest
    .replace(/\b(width|precision|scale)\s+(\d+)/gi, (_, size: string, digits: string) => {
      column[size.toLowerCase() as 'width' | 'precision' | 'scale'] = Number(digits);
      return '';
    })
    .trim();
  if (unparsed === '') return column;
  if (column.type === 'date' && isDateFormat(dateFormatOf(unparsed)))
    return { ...column, dateFormat: dateFormatOf(unparsed) };
  return `${quoted(unparsed)} means nothing after a column's type. Write it as Col1=Name Text Width 10`;
}

/** Each function stores a value in the section. For an invalid value, it returns a description of the valid ones. */
const KEYS: Record<string, (value: string, section: Section) => string | undefined> = {
  Format(value, { settings }) {
    const named = { csvdelimited: ',', tabdelimited: '\t' }[value.toLowerCase()];
    const delimiter = named ?? /^delimited\s*\(([^"])\)$/i.exec(value)?.[1];
    Object.assign(settings, delimiter ? { format: 'csv', delimiter } : { format: 'fixed' });
    return delimiter || /^fixedlength$/i.test(value)
      ? undefined
      : 'CSVDelimited, TabDelimited, FixedLength or Delimited(x)';
  },
  FixedFormat(value, section) {
    section.hasExactLength = /^truefixedlength$/i.test(value);
    return section.hasExactLength || /^raggededge$/i.test(value) ? undefined : 'RaggedEdge or TrueFixedLength';
  },
  ColNameHeader(value, { settings }) {
    settings.header = /^true$/i.test(value);
    return settings.header || /^false$/i.test(value) ? undefined : 'True or False';
  },
  CharacterSet(value, { settings }) {
    // The OEM code pages share only ASCII. Reading as UTF-8 accepts that, and returns an encoding error for other
    // bytes.
    const oem = /^(?:oem|437|850)$/i.test(value) ? 'utf-8' : undefined;
    settings.encoding = /^125[0-8]$/.test(value) ? `windows-${value}` : (CHARACTER_SETS[value.toLowerCase()] ?? oem);
    return settings.encoding ? undefined : 'ANSI, Unicode or a code page such as 1252 or 65001';
  },
  TextDelimiter(value, { settings }) {
    settings.quote = /^none$/i.test(value) ? '' : value;
    return settings.quote.length <= 1 ? undefined : 'one character, or none';
  },
  DateTimeFormat(value, { settings }) {
    settings.dateFormat = dateFormatOf(value);
    return isDateFormat(settings.dateFormat) ? undefined : 'a format such as yyyy-mm-dd hh:nn:ss';
  },
  DecimalSymbol(value, { settings }) {
    settings.decimal = value === ',' ? ',' : '.';
    return value === settings.decimal ? undefined : 'a point or a comma';
  },
  CurrencySymbol: (symbol, { currency }) => void Object.assign(currency, { symbol }),
  CurrencyDecimalSymbol: (decimal, { currency }) => void Object.assign(currency, { decimal }),
  CurrencyThousandSymbol: (thousand, { currency }) => void Object.assign(currency, { thousand }),
};

function parseSection(entries: Entry[], errorAt: ErrorFactory): Section {
  const section: Section = {
    settings: { format: 'csv', delimiter: ',', header: true },
    columns: [],
    hasExactLength: false,
    currency: {},
  };
  const skipIf = new Map<string, string[]>();
  const known = [...Object.keys(KEYS), ...IGNORED];
  for (const { key, value, line } of entries) {
    const skipped = /^skipif\s*\{?"?(.+?)"?\}?$/i.exec(key)?.[1];
    const number = Number(/^col(\d{1,4})$/i.exec(key)?.[1]);
    const [name] = nameFinder(known, (each) => each)(key);
    if (skipped) append(skipIf, skipped, value);
    else if (number > 0) {
      const column = section.columns[number - 1]
        ? `${key} is given twice. Number each column once`
        : parseColumn(value);
      if (typeof column === 'string') throw errorAt(line, column);
      section.columns[number - 1] = column;
    } else if (name) {
      const allowedValues = KEYS[name]?.(value, section);
      if (allowedValues) throw errorAt(line, `${name} must be ${allowedValues}`);
    } else throw errorAt(line, `${quoted(key)} is not a key of a schema.ini.${suggestion(key, known)}`);
  }
  const isFixed = section.settings.format === 'fixed';
  const missing = [...section.columns, ...(isFixed && section.columns.length === 0 ? [undefined] : [])].findIndex(
    (column) => !column || (isFixed && !column.width),
  );
  if (missing >= 0)
    throw errorAt(
      entries[0]?.line,
      `Col${missing + 1} is missing${isFixed ? ', or has no Width' : ''}. Declare the columns from Col1 on`,
    );
  section.settings.skipIf = Object.fromEntries(skipIf);
  return section;
}

/** The sections by title. Each is parsed on demand, so that a mistake in one does not affect the others. */
export async function readSections({ path, shown }: NamedFile): Promise<Map<string, () => Section>> {
  const errorAt: ErrorFactory = (line, message) => new LadingError('invalid_setting', message, { file: shown, line });
  const input = await Input.open(path);
  const text = await readAllText(shown, readText(input), MAX_LENGTH, 'a schema.ini')
    .catch((error: unknown) => {
      if (!(error instanceof LadingError)) throw error;
      throw errorAt(undefined, 'It cannot be read as a schema.ini. Save it as UTF-8 text');
    })
    .finally(() => input.close());
  return new Map(
    [...parseSections(text, errorAt)].map(([title, entries]) => [title, () => parseSection(entries, errorAt)]),
  );
}

/** The section for a data file, or else the only one. */
export async function sectionFor(dataFile: string, schema: NamedFile): Promise<Section> {
  const sections = [...(await readSections(schema))];
  const [, read] =
    sections.find(([title]) => title.toLowerCase() === dataFile.toLowerCase() || sections.length === 1) ?? [];
  if (read) return read();
  throw new InvalidFileError(
    'schema_violation',
    `${schema.shown} has no section [${dataFile}]. Add one, or name the file as one of: ${listed(sections.map(([title]) => title))}`,
  );
}
