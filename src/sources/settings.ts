import { z } from 'zod';
import { isDateFormat } from '../values/date-format.js';
import { isTimeZone } from '../values/zones.js';

const name = z.string().min(1, 'must not be empty');
const character = z.string().regex(/^[^\r\n]$/, 'must be one character');
const position = z.int().min(1, 'must be 1 or more');

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const column = z.union(
  [name, z.null(), z.strictObject({ name: name.nullable(), width: position })],
  'must list names, null to skip a column, or {name, width}',
);

export const sourceSchema = z.strictObject({
  format: z.enum(['csv', 'fixed', 'xlsx', 'json', 'xml', 'params', 'query', 'raw']).optional(),
  encoding: name.optional(),
  delimiter: character.optional(),
  quote: z
    .string()
    .regex(/^[^\r\n]?$/, 'must be one character, or empty for none')
    .optional(),
  escape: character.optional(),
  header: z.union([z.boolean(), position], "must be true, false or the header's line").optional(),
  columns: z.array(column).min(1, 'must name a column').optional(),
  schema: name.optional().describe('The path of a schema.ini.'),
  trailer: name.refine(isPattern, 'must be a regular expression').optional().describe('What the last line must match.'),
  sheet: z.union([name, position], "must be a sheet's name or position").optional(),
  path: name.optional().describe('Where the items are, such as orders.lines.'),
  xsd: name.optional().describe('The path of a schema that the XML must meet.'),
  xslt: name.optional().describe('The path of a stylesheet that reshapes the file.'),
  connection: name.optional().describe('The database that the query reads.'),
  query: name.optional().describe('A SELECT, or a call of a stored procedure.'),
  dateFormat: z
    .string()
    .refine(isDateFormat, 'must have a year, a month and a day, as in DD/MM/YYYY, or be serial')
    .optional(),
  decimal: z.enum(['.', ',']).optional(),
  timezone: z.string().refine(isTimeZone, 'must be the name of a zone, such as Europe/Paris or UTC').optional(),
  nulls: z.array(z.string()).optional(),
  trim: z.boolean().optional(),
  totals: z.boolean().optional().describe('Whether a last row that starts with Total is a sum.'),
  skipIf: z
    .record(z.string(), z.union([z.string(), z.array(z.string())], 'must list values, such as [H, T]'))
    .optional()
    .describe('Rows with one of these values in a column are skipped.'),
});

export type SourceSettings = z.output<typeof sourceSchema>;
export type Format = NonNullable<SourceSettings['format']>;

/** The settings that are paths. */
export const FILE_SETTINGS = ['schema', 'xsd', 'xslt'] as const;

const EXTENSIONS: [pattern: RegExp, format: Format][] = [
  [/\.(?:xls[xmb]?|xlt[xm]|ods|numbers)$/i, 'xlsx'],
  [/\.(?:jsonl?|ndjson)$/i, 'json'],
  [/\.xml$/i, 'xml'],
];

/** `file` is the file's name, once it is unpacked. */
export function formatOf({ format, query, columns }: SourceSettings, file = ''): Format {
  if (format) return format;
  if (query) return 'query';
  if (columns?.some((each) => typeof each === 'object' && each !== null)) return 'fixed';
  return EXTENSIONS.find(([pattern]) => pattern.test(file))?.[1] ?? 'csv';
}

export const takesNoFile = (settings: SourceSettings = {}) => ['query', 'params'].includes(formatOf(settings));

export const namesOf = ({ columns }: SourceSettings) =>
  columns?.map((each) => (typeof each === 'string' ? each : (each?.name ?? null)));
