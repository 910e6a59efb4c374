import { posix } from 'node:path';
import { z } from 'zod';
import { Workspace } from '../../config/workspace.js';
import { validateReferences } from '../documents/references.js';
import type { Api } from '../http/api.js';
import { readUpload } from '../http/bodies.js';
import { badRequest } from '../http/errors.js';
import { flag, importParams, integer, optionsOf, sourceParams, text } from '../options.js';
import { resultSchema } from '../schemas/responses.js';

const { to, param, round, force, override, lockTimeout } = importParams;
const batchQuery = z.object({
  method: z.string(),
  with: text.describe("The method's settings, as a JSON object. Their paths start at templates/."),
  query: text.describe('A SELECT whose results are the rows, in place of a body.'),
  plan: flag,
  filename: text,
  limit: integer(1),
  ...{ to, param, round, force, override, lockTimeout },
  ...sourceParams,
});

/** A method's settings have the same limits as a template saved through the API, and their paths also start at templates/. */
function settingsOf(method: string, json: string, { settings }: Workspace): Record<string, unknown> {
  let given: Record<string, unknown>;
  try {
    given = z.record(z.string(), z.unknown()).parse(JSON.parse(json));
  } catch {
    throw badRequest('"with" must be a JSON object');
  }
  validateReferences(JSON.stringify({ method, with: given }), '', settings.value.allowHosts);
  for (const name of ['template', 'matrix', ...(method === 'Message/Send' ? [] : ['to'])]) {
    const path = given[name];
    if (typeof path === 'string') given[name] = posix.join('templates', path);
  }
  return given;
}

export function addBatchRoutes(api: Api): void {
  const { history, dispatcher, tempFolder, settings } = api.server;
  const { folder } = history.workspace;

  api.route(
    'POST /api/batches',
    {
      role: 'admin',
      summary: 'Call a method for each row of a file, or each result of a query',
      query: batchQuery,
      rawBody: 'file',
      response: resultSchema,
      isLong: true,
    },
    async (request) => {
      const { method, with: json = '{}', query, plan, filename, ...rest } = request.query;
      const given = settingsOf(method, json, await Workspace.open(folder));
      const options = { ...(await optionsOf(rest, request.client, folder)), method, with: given, query, plan };
      return tempFolder.withSubfolder(async (uploadFolder) => {
        const { file: sent, form } = await readUpload(request.incoming, uploadFolder, filename, settings.maxUpload);
        // If a form field "plan" were ignored, the methods would really run.
        if (form.size > 0)
          throw badRequest('A batch takes no form fields. Put its settings in the URL, and send only the file');
        const file = sent?.size ? sent.path : undefined;
        return plan
          ? dispatcher.call('batch', { file, options }, request)
          : dispatcher.callAsJob('batch', { file, options }, request);
      });
    },
  );
}
