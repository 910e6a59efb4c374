// The routes that templates and pipelines have alike.
import { z } from 'zod';
import { PIPELINES } from '../../config/pipeline/load.js';
import { TEMPLATES } from '../../config/template/load.js';
import type { YamlFolder } from '../../config/yaml-folder.js';
import { documentsOf, draftBody } from '../documents/requests.js';
import type { Api } from '../http/api.js';
import { text } from '../options.js';
import { documentSchema, doneSchema } from '../schemas/responses.js';

const saveBody = z.strictObject({
  text: z.string(),
  version: z.string().optional().describe('As it was read. None for a new file.'),
});

function addRoutesOf(api: Api, shelf: YamlFolder, kind: 'template' | 'pipeline'): void {
  const { dispatcher: desk } = api.server;
  const { saved, save, trying } = documentsOf(api, shelf);
  const path = `/api/${kind}s/{name}` as const;

  api.route(`GET ${path}`, { role: 'viewer', summary: `Read a ${kind}'s YAML`, answer: documentSchema }, (ask) =>
    saved(ask).read(),
  );

  api.route(
    `PUT ${path}`,
    { role: 'admin', summary: `Save a ${kind}'s YAML`, body: saveBody, answer: documentSchema },
    save,
  );

  api.route(
    `DELETE ${path}`,
    { role: 'admin', summary: `Delete a ${kind}`, query: z.object({ version: text }), answer: doneSchema },
    (ask) => {
      saved(ask).remove(ask.query.version);
      return { status: 'completed', errors: [] };
    },
  );

  api.route(
    `POST ${path}/check`,
    { role: 'admin', summary: `Check a ${kind}, or a draft of it`, body: draftBody, answer: doneSchema, isLong: true },
    (ask) => trying(ask, (name) => desk.call('check', { name }, ask)),
  );
}

export function addDocumentRoutes(api: Api): void {
  addRoutesOf(api, TEMPLATES, 'template');
  addRoutesOf(api, PIPELINES, 'pipeline');
}
