import { z } from 'zod';
import { TEMPLATES } from '../../template/load.js';
import { writtenSchema } from '../answers.js';
import { Document } from '../documents.js';
import { text } from '../options.js';
import type { Api } from '../route.js';
import { withFile } from './templates.js';

export function addSampleRoutes(api: Api): void {
  const { history, desk } = api.parts;
  const work = { role: 'admin', isLong: true } as const;

  api.route(
    'POST /api/templates/{name}/samples',
    {
      ...work,
      summary: 'Store a file beside a template, for it to name as its sample',
      query: z.object({ filename: text }),
      takes: 'file',
      answer: writtenSchema.extend({ sample: z.string() }).meta({ id: 'StoredSample' }),
    },
    (ask) => {
      const name = Document.named(history.workspace, TEMPLATES, ask.param('name'));
      return withFile(api, ask, (file) => desk.look('storeSample', { name, file }, ask));
    },
  );

  api.route(
    'DELETE /api/templates/{name}/samples',
    { ...work, summary: "Delete the samples stored under a template's name that nothing names", answer: writtenSchema },
    (ask) => desk.look('deleteSamples', ask.param('name'), ask),
  );
}
