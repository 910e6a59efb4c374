// The routes that templates and pipelines have alike.
import { z } from 'zod';
import { PIPELINES } from '../../pipelines/load.js';
import { TEMPLATES } from '../../template/load.js';
import type { Shelf } from '../../workspace/shelf.js';
import { Workspace } from '../../workspace/workspace.js';
import { documentSchema, doneSchema } from '../answers.js';
import { Document } from '../documents.js';
import { text } from '../options.js';
import type { Api, Ask } from '../route.js';

export const draftBody = z.strictObject({
  text: z.string().optional().describe('YAML to try in place of the saved file.'),
});
const saveBody = z.strictObject({
  text: z.string(),
  version: z.string().optional().describe('As it was read. None for a new file.'),
});

/** Make it and use it in one step, since it reads the file when it is made. */
export async function documentIn({ parts }: Api, shelf: Shelf, ask: Ask<unknown>): Promise<() => Document> {
  const workspace = await Workspace.open(parts.history.workspace.folder);
  return () => new Document(workspace, shelf, ask.param('name'));
}

function addRoutesOf(api: Api, shelf: Shelf, kind: 'template' | 'pipeline'): void {
  const { history, desk } = api.parts;
  const path = `/api/${kind}s/{name}` as const;
  const saved = (ask: Ask<unknown>) =>
    new Document(history.workspace, shelf, Document.named(history.workspace, shelf, ask.param('name')));

  api.route(`GET ${path}`, { role: 'viewer', summary: `Read a ${kind}'s YAML`, answer: documentSchema }, (ask) =>
    saved(ask).read(),
  );

  api.route(
    `PUT ${path}`,
    { role: 'admin', summary: `Save a ${kind}'s YAML`, body: saveBody, answer: documentSchema },
    async (ask) => (await documentIn(api, shelf, ask))().save(ask.body.text, ask.body.version),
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
    async (ask) =>
      (await documentIn(api, shelf, ask))().trying(ask.body.text, (name) => desk.look('check', { name }, ask)),
  );
}

export function addShelfRoutes(api: Api): void {
  addRoutesOf(api, TEMPLATES, 'template');
  addRoutesOf(api, PIPELINES, 'pipeline');
}
