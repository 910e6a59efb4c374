// The schemas of the responses about a pipeline's draft, for OpenAPI.
import { z } from 'zod';
import { issueSchema } from './responses.js';

const texts = z.array(z.string());
export const settingPath = z.array(z.union([z.string(), z.int()]));
const fields = z.array(z.looseObject({ name: z.string(), type: z.string().optional() }));
const issues = z.array(issueSchema.extend({ path: settingPath.optional() }));

const step = z.looseObject({
  path: settingPath,
  kind: z.string(),
  records: z.array(z.looseObject({ name: z.string(), table: z.string().optional(), isOpen: z.boolean(), fields })),
  sets: texts,
  searches: texts,
  files: texts,
  inLoop: z.boolean(),
  connection: z.string().optional(),
  table: z
    .looseObject({
      name: z.string(),
      fields,
      keys: z.array(texts),
      references: texts,
      upsertKeys: z.array(texts).optional(),
      noUpsert: z.string().optional(),
      isService: z.boolean(),
    })
    .optional(),
  feeds: z.array(z.looseObject({ field: z.string(), columns: texts })).optional(),
});

export const outlineSchema = z
  .looseObject({
    steps: z.array(step),
    connections: texts,
    methods: z.array(z.looseObject({ name: z.string(), settings: texts.optional() })),
    errors: issues,
    warnings: issues,
  })
  .meta({ id: 'PipelineOutline' });

const cell = z.string().nullable();
const mapped = z.looseObject({ value: cell.optional(), lookup: texts.optional(), error: z.string().optional() });

export const stepSamplesSchema = z
  .looseObject({
    samples: z.array(z.looseObject({ source: z.record(z.string(), cell), fields: z.record(z.string(), mapped) })),
    errors: issues,
  })
  .meta({ id: 'StepSamples' });
