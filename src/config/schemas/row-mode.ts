// A template's settings for rows mode, methods and workflows.
import { z } from 'zod';
import { METHOD_NAME } from '../method-names.js';
import { nonEmpty } from './common.js';

const method = z.string().regex(METHOD_NAME, 'must be written Class/Operation, as in Message/Send');
const settings = z.record(z.string(), z.unknown()).optional().describe("The method's settings.");

export const invocationSchema = z.strictObject({
  method: method.describe('What is called, as Class/Operation.'),
  with: settings,
});

export const rowsSettings = {
  mode: z.enum(['bulk', 'rows']).optional().describe('With rows, each row has its own transaction, and listeners run.'),
  method: method.optional().describe('What each row does in place of saving the records.'),
  methods: z
    .array(z.union([method, invocationSchema], 'must list names such as Message/Send, or {method, with}'))
    .optional()
    .describe('What a row can choose by its ClassName and Operation.'),
  with: settings,
  workflow: z
    .union(
      [
        nonEmpty,
        z.strictObject({
          matrix: nonEmpty.describe(
            'The path of a table of rules over the result, whose =Workflow names the pipeline.',
          ),
        }),
      ],
      "must be a pipeline's name, or {matrix: FILE}",
    )
    .optional()
    .describe('The pipeline that follows an import that ends completed or partial.'),
  onFailure: nonEmpty.optional().describe('The pipeline that follows an import with any other status.'),
};
