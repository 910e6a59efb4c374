import { z } from 'zod';
import { copyTemplate, listTemplates, resetTemplate } from '../../authoring/index.js';
import { TEMPLATES } from '../../config/template/load.js';
import { documentsOf, draftBody } from '../documents/requests.js';
import type { Api, ApiRequest } from '../http/api.js';
import { readUpload } from '../http/bodies.js';
import { HttpError } from '../http/errors.js';
import { flag, importParams, integer, optionsOf, sourceParams, targetParams, text } from '../options.js';
import * as answers from '../schemas/responses.js';

const name = z.string().min(1, 'must not be empty');
const newQuery = z.object({ name, filename: text, table: text, ...targetParams, ...sourceParams });
const detectQuery = z.object({ filename: text, to: importParams.to, param: importParams.param, ...sourceParams });
const testQuery = z.object({ import: flag, limit: integer(1), ...importParams });

function withFile(
  { server: { tempFolder: scratch, settings } }: Api,
  { incoming, query }: ApiRequest<{ filename?: string }>,
  work: (path: string) => Promise<object>,
): Promise<object> {
  return scratch.withSubfolder(async (folder) => {
    const { file } = await readUpload(incoming, folder, query.filename, settings.maxUpload);
    if (!file) throw new HttpError(400, 'Send a file as the body, with filename=NAME in the query');
    return work(file.path);
  });
}

export function addTemplateRoutes(api: Api): void {
  const { history, dispatcher: desk } = api.server;
  const here = { workspace: history.workspace.folder };
  const { nameOf, trying } = documentsOf(api, TEMPLATES);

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
        desk.call('newTemplate', { name, options: { sample, table, key, append, to, create, source } }, ask),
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
      return withFile(api, ask, (file) => desk.call('detect', { file, options }, ask));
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
        throw new HttpError(400, 'A draft can only be planned. Save it to import its sample');
      const options = { ...(await optionsOf(query, ask.client, here.workspace)), import: imports };
      if (imports) return desk.callAsJob('testTemplate', { name: nameOf(ask), options }, ask);
      return trying(ask, (name) => desk.call('testTemplate', { name, options }, ask));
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
      return withFile(api, ask, (file) => desk.call('storeSample', { name, file }, ask));
    },
  );

  api.route(
    'DELETE /api/templates/{name}/samples',
    { ...edit, summary: "Delete the samples stored under a template's name that nothing names", isLong: true },
    (ask) => desk.call('deleteSamples', ask.param('name'), ask),
  );
}
