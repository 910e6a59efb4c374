import { basename } from 'node:path';
import { z } from 'zod';
import { asksForQueue } from '../../automation/imports.js';
import { takesNoFile } from '../../config/schemas/source.js';
import { loadTemplate } from '../../config/template/load.js';
import { parametersOf } from '../../config/template/parameters.js';
import { isUrl } from '../../sources/input/input.js';
import { requireRole } from '../auth/authenticator.js';
import type { Api, ApiRequest } from '../http/api.js';
import { readUpload } from '../http/bodies.js';
import { HttpResult } from '../http/errors.js';
import { runIdFor } from '../http/idempotency.js';
import { type ImportRequest, importRequestOf, isSubmission } from '../import-request.js';
import { flag, importParams, integer, optionsOf, text } from '../options.js';
import { resultSchema } from '../schemas/responses.js';

const importQuery = z.object({
  template: text.describe('Default, for an administrator: the one that fits.'),
  filename: text.describe('Its extension tells the format.'),
  url: z
    .string()
    .refine(isUrl, 'must start with http:// or https://')
    .optional()
    .describe('Where the server gets the file, in place of a body.'),
  table: text,
  limit: integer(1),
  async: flag,
  queue: text,
  ...importParams,
});

/** `identity` stands for the body. */
type Received = ImportRequest & { identity: unknown; isQueued: boolean };

export function addImportRoutes(api: Api): void {
  const { history, dispatcher: desk, tempFolder: scratch, settings, onQueued } = api.server;
  const { workspace } = history;

  /** All that can be refused without the body is refused before it is read. */
  async function receive(
    ask: ApiRequest<z.output<typeof importQuery>>,
    work: (received: Received) => Promise<object>,
  ): Promise<object> {
    const { client, incoming } = ask;
    const { filename, url, ...query } = ask.query;
    const options = await optionsOf(query, client, workspace.folder);
    if (!options.template) requireRole(client, 'admin', 'A request that names no template');
    const template = options.template ? (await loadTemplate(workspace, options.template)).value : undefined;
    if (options.async === false && template?.async) requireRole(client, 'admin', "Passing a template's queue by");
    const isQueued = asksForQueue(options) ?? template?.async === true;
    if (url) {
      requireRole(client, 'admin', 'Giving "url"');
      return work({ file: url, options, identity: '', isQueued });
    }
    const source = { ...template?.source, ...parametersOf(template?.parameters, () => ({})).source };
    return scratch.withSubfolder(async (folder) => {
      const upload = await readUpload(incoming, folder, takesNoFile(source) ? undefined : filename, settings.maxUpload);
      const identity = [upload.file?.sha256, basename(upload.file?.path ?? ''), ...upload.form];
      // Two people can fill a form in alike. With a key, it is the key that tells a repeat, and not the content.
      const isDistinct = 'idempotency-key' in incoming.headers && isSubmission(upload);
      const content = await importRequestOf(
        upload,
        isDistinct ? { ...options, force: true } : options,
        source,
        client,
        folder,
      );
      return work({ ...content, identity, isQueued });
    });
  }

  const common = { role: 'importer', takes: 'file', answer: resultSchema, isLong: true } as const;

  api.route('POST /api/plans', { ...common, summary: 'Show what an import would do', query: importQuery }, (ask) =>
    receive(ask, ({ file, options }) => desk.call('plan', { file, options }, ask)),
  );

  api.route('POST /api/imports', { ...common, summary: 'Import a file', query: importQuery, makesRun: true }, (ask) =>
    receive(ask, async ({ file, options, identity, isQueued }) => {
      const id = await runIdFor(history, ask, identity);
      const onlyStores = isQueued && !ask.query.url && Boolean(options.template ?? options.table);
      const result = await desk.callAsJob('import', { file, options, id }, ask, { createsRun: id, onlyStores });
      onQueued();
      // A request that is sent again gets the code that it got before, although its run has moved on.
      return isQueued && 'started' in result ? new HttpResult(202, result) : result;
    }),
  );
}
