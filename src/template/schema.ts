import { z } from 'zod';
import { isDateFormat } from '../values/date-format.js';
import { isTimeZone } from '../values/zones.js';
import { duration } from '../workspace/duration.js';

const name = z.string().min(1, 'must not be empty');
const character = z.string().regex(/^[^\r\n]$/, 'must be one character');
const operation = z.enum(['insert', 'update']);
const constant = z.union([z.string(), z.boolean(), z.null()], 'must be one value, such as 5, "text", true or null');
const amount = z.custom<number | string>(
  (value) =>
    typeof value === 'string'
      ? /^(?:100|\d\d?(?:\.\d+)?) ?%$/.test(value)
      : Number.isInteger(value) && Number(value) >= 0,
  'must be a number of rows, or a share such as "5%"',
);

export const sourceSchema = z.strictObject({
  format: z.literal('csv').optional(),
  encoding: name.optional(),
  delimiter: character.optional(),
  quote: z
    .string()
    .regex(/^[^\r\n]?$/, 'must be one character, or empty for none')
    .optional(),
  escape: character.optional(),
  header: z
    .union([z.boolean(), z.int().min(1, 'must be 1 or more')], "must be true, false or the header's line")
    .optional(),
  columns: z.array(name.nullable()).min(1, 'must name a column').optional(),
  dateFormat: z.string().refine(isDateFormat, 'must have a year, a month and a day, as in DD/MM/YYYY').optional(),
  decimal: z.enum(['.', ',']).optional(),
  timezone: z.string().refine(isTimeZone, 'must be the name of a zone, such as Europe/Paris or UTC').optional(),
  nulls: z.array(z.string()).optional(),
  trim: z.boolean().optional(),
});

const fieldSchema = z.union(
  [
    name,
    z
      .strictObject({
        from: name.optional(),
        value: constant.optional(),
        required: z.boolean().optional(),
        optional: z.boolean().optional(),
        on: operation.optional(),
      })
      .refine(({ from, value }) => from === undefined || value === undefined, 'has both "from" and "value". Keep one'),
  ],
  "must be a column's name, {from: …} or {value: …}",
);

const recordSchema = z.strictObject({
  name: name.optional(),
  table: name,
  key: z.array(name).optional(),
  where: z.record(z.string(), constant).optional(),
  fields: z.record(z.string(), fieldSchema).optional(),
});

export const templateSchema = z.strictObject({
  description: z.string().optional(),
  connection: name.optional(),
  sample: name.optional(),
  source: sourceSchema.optional(),
  records: z.array(recordSchema).length(1, 'must list one record'),
  allow: z.array(operation).min(1, 'must list insert, update or both').optional(),
  blanks: z.enum(['keep', 'clear']).optional(),
  round: z.boolean().optional(),
  thresholds: z.strictObject({ failure: amount.optional(), success: amount.optional() }).optional(),
  lockTimeout: duration.optional(),
});

export type Template = z.output<typeof templateSchema>;
export type RecordTemplate = Template['records'][number];
export type SourceTemplate = z.output<typeof sourceSchema>;
