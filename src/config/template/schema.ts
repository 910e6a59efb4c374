import { z } from 'zod';
import { duration } from '../duration.js';
import { batchSize, nonEmpty } from '../schemas/common.js';
import { geocodeSchema } from '../schemas/geocode.js';
import { queueName } from '../schemas/queue.js';
import { invocationSchema, rowsSettings } from '../schemas/row-mode.js';
import { sourceSchema } from '../schemas/source.js';

const operation = z.enum(['insert', 'update']);
export const constant = z.union(
  [z.string(), z.boolean(), z.null()],
  'must be one value, such as 5, "text", true or null',
);
const AMOUNT = 'must be a number of rows, or a share such as "5%"';
const amount = z.union([z.int().min(0, AMOUNT), z.string().regex(/^(?:100|\d\d?(?:\.\d+)?) ?%$/, AMOUNT)], AMOUNT);

const INPUT_KEYS = ['from', 'value', 'formula', 'ref', 'lookup'];
const hasOneInput = (field: object) => INPUT_KEYS.filter((key) => key in field).length <= 1;
const ONE_INPUT = 'takes only one of "from", "value", "formula", "ref" and "lookup". Keep one';

const inputSettings = {
  from: nonEmpty.optional().describe("The file's column. Default: the one named like the field."),
  value: constant.optional().describe('A fixed value. null clears.'),
  formula: nonEmpty.optional().describe('A formula over the row, such as ROUND({Qty} * {Price}, 2).'),
};
const returns = nonEmpty
  .optional()
  .describe('The field to take. Default: the one that the foreign key points at, else the primary key.');
const fallback = constant.optional().describe('What a lookup with no match gives.');

const lookupSchema = z.strictObject({
  table: nonEmpty.describe('The table to search.'),
  by: z
    .record(
      z.string(),
      z.union(
        [nonEmpty, z.strictObject(inputSettings).refine(hasOneInput, ONE_INPUT)],
        "must be a column's name, {value: …} or {formula: …}",
      ),
    )
    .refine((by) => Object.keys(by).length > 0, 'must name a field to search by')
    .describe("The other table's fields, each with the column that gives its value."),
  return: returns,
  default: fallback,
});

const fieldSchema = z
  .strictObject({
    ...inputSettings,
    ref: nonEmpty.optional().describe('An earlier record, whose key this field takes.'),
    lookup: lookupSchema.optional().describe('Finds the value in another table.'),
    return: returns,
    default: fallback,
    required: z.boolean().optional().describe('A row fails where the value is blank.'),
    optional: z.boolean().optional().describe('The file may lack the column.'),
    on: operation.optional().describe('The only operation that writes the field.'),
  })
  .refine(hasOneInput, ONE_INPUT)
  .refine(
    (field) => field.return === undefined || field.ref || field.lookup,
    'has "return", which goes only with "ref" or "lookup"',
  )
  .refine(
    (field) => field.default === undefined || field.lookup,
    'has "default", which goes only with "lookup". Fill blanks with "parameters"',
  );

const sendOptions = {
  batch: batchSize.optional().describe('The most records in a call to a service.'),
  bulk: z.boolean().optional().describe("Whether to use a service's bulk jobs. Default: from 10,000 records."),
  readFirst: z
    .boolean()
    .optional()
    .describe("Read a service's records first: unchanged ones are not sent, and undo works."),
};

export const recordSchema = z.strictObject({
  name: nonEmpty.optional().describe("Its name in results, refs and merges. Default: the table's."),
  table: nonEmpty.describe('table, or schema.table'),
  key: z.array(nonEmpty).optional().describe('The fields that match rows to records. [] appends.'),
  urn: nonEmpty.optional().describe('An external identifier to match by, such as "acme-Order-{Order No}".'),
  where: z.record(z.string(), constant).optional().describe('Only records with these values can match.'),
  optional: z.boolean().optional().describe('Left out where all its columns are blank.'),
  fields: z
    .record(
      z.string(),
      z.union([nonEmpty, fieldSchema], "must be a column's name, or settings such as {from: …} or {value: …}"),
    )
    .optional()
    .describe('What feeds each field. Default: {"*": "*"}.'),
  ...sendOptions,
});

const sql = z.union([z.string(), invocationSchema], 'must be SQL, or {method: Class/Operation}').optional();
const SPREAD = 'must be from 1 to 32';
const whenOtherwiseValid = ({ issues }: { issues: unknown[] }) => issues.length === 0;

export const templateSchema = z
  .strictObject({
    label: z.string().optional().describe('What people see it as. Default: its name.'),
    description: z.string().optional().describe('For people.'),
    connection: nonEmpty.optional().describe('A name from lading.yaml, or a URL. Default: main.'),
    sample: nonEmpty.optional().describe('The path of a sample file.'),
    source: sourceSchema.optional().describe('How the file is written.'),
    parameters: z
      .union(
        [z.string(), z.record(z.string(), constant)],
        'must be "Name=value&Other=value", or a set of Name: value lines',
      )
      .optional()
      .describe('Values for columns that are absent or blank.'),
    matrix: nonEmpty.optional().describe('The path of a table of rules that adds columns.'),
    geocode: geocodeSchema.optional().describe('Adds the columns Latitude, Longitude and GeocodeStatus.'),
    records: z.array(recordSchema).default([]).describe('What each row makes or matches, in order.'),
    statements: z
      .strictObject({
        validate: sql.describe('Rejects the file by returning rows, with message and perhaps line.'),
        preview: sql.describe('Runs under a plan. Its rows are the preview.'),
        import: sql.describe("Writes. Default: every record's merge, in order."),
        results: sql.describe('Runs last, before the commit. Its rows are the results.'),
        allowPartialFile: z
          .boolean()
          .optional()
          .describe('The statements that write are safe for a part of a file, such as a retry. Default: false.'),
      })
      .optional()
      .describe('SQL of your own, or methods.'),
    ...rowsSettings,
    allow: z
      .array(z.enum([...operation.options, 'invoke']))
      .min(1, 'must list insert, update or invoke')
      .optional()
      .describe('What a row may do. Default: insert and update.'),
    blanks: z.enum(['keep', 'clear']).optional().describe('What a blank does to a stored value.'),
    round: z.boolean().optional().describe('Round numbers and times to their column.'),
    thresholds: z
      .strictObject({
        failure: amount
          .optional()
          .describe('The run is an error when failed rows reach this count, or a share such as 5%.'),
        success: amount
          .optional()
          .describe('The run is an error when imported rows fall short of this count or share.'),
      })
      .optional()
      .describe('When the whole run fails.'),
    lockTimeout: duration
      .optional()
      .describe('How long to wait for another import or a locked record. Default: that of lading.yaml.'),
    async: z.boolean().optional().describe('Imports are queued for a worker.'),
    queue: queueName.optional().describe('The queue of those that are. Default: default.'),
    spread: z
      .int()
      .min(1, SPREAD)
      .max(32, SPREAD)
      .optional()
      .describe('How many workers can share the rows of a queued run.'),
    ...sendOptions,
  })
  .refine(
    ({ spread, records, statements, thresholds, workflow, onFailure }) =>
      !spread || !(records.length > 0 || statements || thresholds || workflow || onFailure),
    {
      path: ['spread'],
      when: whenOtherwiseValid,
      message:
        'is only for a template that calls methods, with no records, statements, thresholds or workflows. Those need all the rows in order',
    },
  )
  .refine(
    ({ records, statements: { import: given = '' } = {}, method, methods }) =>
      records.length > 0 || typeof given === 'object' || given.trim() || method || methods?.length,
    {
      path: ['records'],
      when: whenOtherwiseValid,
      message: 'is missing. List what each row becomes, or give an import statement',
    },
  )
  .refine(({ method, methods, mode }) => mode === 'rows' || !(method || methods), {
    path: ['mode'],
    when: whenOtherwiseValid,
    message: 'must be rows, since the template has methods. Add "mode: rows"',
  })
  .refine(({ method, methods, allow }) => allow?.includes('invoke') || !(method || methods), {
    path: ['allow'],
    when: whenOtherwiseValid,
    message: 'must list invoke, since the template has methods. Add it, as in "allow: [invoke]"',
  });

export type FieldTemplate = z.output<typeof fieldSchema>;
export type Template = z.output<typeof templateSchema>;
export type RecordTemplate = Template['records'][number];
