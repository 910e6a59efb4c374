import { z } from 'zod';
import { copyTemplate, listTemplates, resetTemplate } from '../../authoring/index.js';
import { TEMPLATES } from '../../config/template/load.js';
import * as answers from '../answers.js';
import { uploadOf } from '../bodies.js';
import { destination, flag, layout, optionsOf, overrides, text, whole } from '../options.js';
import { Refusal } from '../refusal.js';
import type { Api, Ask } from '../route.js';
import { draftBody, shelved } from '../shelved.js';

const name = z.string().min(1, 'must not be empty');
const newQuery = z.object({ name, filename: text, table: text, ...destination, ...layout });
const detectQuery = z.object({ filename: text, to: overrides.to, param: overrides.param, ...layout });
const testQuery = z.object({ import: flag, limit: whole(1), ...overrides });

function withFile(
  { parts: { scratch, settings } }: Api,
  { incoming, query }: Ask<{ filename?: string }>,
  work: (path: string) => Promise<object>,
): Promise<object> {
  return scratch.with(async (folder) => {
    const { file } = await uploadOf(incoming, folder, query.filename, settings.maxUpload);
    if (!file) throw new Refusal(400, 'Send a file as the body, with filename=NAME in the query');
    return work(file.path);
  });
}

export function addTemplateRoutes(api: Api): void {
  const { history, desk } = api.parts;
  const here = { workspace: history.workspace.folder };
  const { nameOf, trying } = shelved(api, TEMPLATES);

  const upload = { takes: 'file', isLong: true } as const;
  const edit = { role: 'admin', answer: answers.writtenSchema } as const;

  api.route(
    'GET /api/templates',
    { role: 'viewer', summary: 'List the templates', answer: answers.templatesSchema },
    () => listTemplates(here),
  );

  api.route(
    'POST /api/templates',
    { ...edit, ...upload, summary: 'Make a template from a sample', query: newQuery },
    async (ask) => {
      const { name, filename, ...query } = ask.query;
      const { table, key, append, to, create, source } = await optionsOf(query, ask.client, here.workspace);
      return withFile(api, ask, (sample) =>
        desk.look('newTemplate', { name, options: { sample, table, key, append, to, create, source } }, ask),
      );
    },
  );

  api.route(
    'POST /api/detections',
    {
      ...upload,
      role: 'importer',
      summary: 'List the templates that fit a file',
      query: detectQuery,
      answer: answers.namesSchema,
    },
    async (ask) => {
      const { filename, ...query } = ask.query;
      const options = await optionsOf(query, ask.client, here.workspace);
      return withFile(api, ask, (file) => desk.look('detect', { file, options }, ask));
    },
  );

  api.route(
    'POST /api/templates/{name}/copy',
    { ...edit, summary: 'Copy a template', query: z.object({ name: name.describe("The copy's.") }) },
    (ask) => copyTemplate(nameOf(ask), ask.query.name, here),
  );

  api.route(
    'POST /api/templates/{name}/reset',
    { ...edit, summary: "Delete a template's layout and mappings" },
    (ask) => resetTemplate(nameOf(ask), here),
  );

  api.route(
    'POST /api/templates/{name}/test',
    {
      role: 'admin',
      summary: "Plan or import a template's sample",
      query: testQuery,
      body: draftBody,
      answer: answers.resultSchema,
      isLong: true,
    },
    async (ask) => {
      const { import: imports, ...query } = ask.query;
      if (imports && ask.body.text !== undefined)
        throw new Refusal(400, 'A draft can only be planned. Save it to import its sample');
      const options = { ...(await optionsOf(query, ask.client, here.workspace)), import: imports };
      if (imports) return desk.write('testTemplate', { name: nameOf(ask), options }, ask);
      return trying(ask, (name) => desk.look('testTemplate', { name, options }, ask));
    },
  );

  api.route(
    'POST /api/templates/{name}/samples',
    {
      ...edit,
      ...upload,
      summary: 'Store a file beside a template, for it to name as its sample',
      query: z.object({ filename: text }),
      answer: answers.writtenSchema.extend({ sample: z.string() }).meta({ id: 'StoredSample' }),
    },
    (ask) => {
      const name = nameOf(ask);
      return withFile(api, ask, (file) => desk.look('storeSample', { name, file }, ask));
    },
  );

  api.route(
    'DELETE /api/templates/{name}/samples',
    { ...edit, summary: "Delete the samples stored under a template's name that nothing names", isLong: true },
    (ask) => desk.look('deleteSamples', ask.param('name'), ask),
  );
}
