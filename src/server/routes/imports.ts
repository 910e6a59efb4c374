import { basename } from 'node:path';
import { z } from 'zod';
import { asksForQueue } from '../../automation/imports.js';
import { takesNoFile } from '../../config/schemas/source.js';
import { loadTemplate } from '../../config/template/load.js';
import { parametersOf } from '../../config/template/parameters.js';
import { isUrl } from '../../sources/input/input.js';
import { demandRole } from '../access.js';
import { resultSchema } from '../answers.js';
import { uploadOf } from '../bodies.js';
import { type Content, contentOf, isSubmission } from '../content.js';
import { runIdFor } from '../idempotency.js';
import { flag, optionsOf, overrides, text, whole } from '../options.js';
import { Coded } from '../refusal.js';
import type { Api, Ask } from '../route.js';

const importQuery = z.object({
  template: text.describe('Default, for an administrator: the one that fits.'),
  filename: text.describe('Its extension tells the format.'),
  url: z
    .string()
    .refine(isUrl, 'must start with http:// or https://')
    .optional()
    .describe('Where the server gets the file, in place of a body.'),
  table: text,
  limit: whole(1),
  async: flag,
  queue: text,
  ...overrides,
});

/** `identity` stands for the body. */
type Received = Content & { identity: unknown; isQueued: boolean };

export function addImportRoutes(api: Api): void {
  const { history, desk, scratch, settings, onQueued } = api.parts;
  const { workspace } = history;

  /** All that can be refused without the body is refused before it is read. */
  async function receive(
    ask: Ask<z.output<typeof importQuery>>,
    work: (received: Received) => Promise<object>,
  ): Promise<object> {
    const { client, incoming } = ask;
    const { filename, url, ...query } = ask.query;
    const options = await optionsOf(query, client, workspace.folder);
    if (!options.template) demandRole(client, 'admin', 'A request that names no template');
    const template = options.template ? (await loadTemplate(workspace, options.template)).value : undefined;
    if (options.async === false && template?.async) demandRole(client, 'admin', "Passing a template's queue by");
    const isQueued = asksForQueue(options) ?? template?.async === true;
    if (url) {
      demandRole(client, 'admin', 'Giving "url"');
      return work({ file: url, options, identity: '', isQueued });
    }
    const source = { ...template?.source, ...parametersOf(template?.parameters, () => ({})).source };
    return scratch.with(async (folder) => {
      const upload = await uploadOf(incoming, folder, takesNoFile(source) ? undefined : filename, settings.maxUpload);
      const identity = [upload.file?.sha256, basename(upload.file?.path ?? ''), ...upload.form];
      // Two people can fill a form in alike. With a key, it is the key that tells a repeat, and not the content.
      const isDistinct = 'idempotency-key' in incoming.headers && isSubmission(upload);
      const content = await contentOf(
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
    receive(ask, ({ file, options }) => desk.look('plan', { file, options }, ask)),
  );

  api.route('POST /api/imports', { ...common, summary: 'Import a file', query: importQuery, makesRun: true }, (ask) =>
    receive(ask, async ({ file, options, identity, isQueued }) => {
      const id = await runIdFor(history, ask, identity);
      const onlyStores = isQueued && !ask.query.url && Boolean(options.template ?? options.table);
      const result = await desk.write('import', { file, options, id }, ask, { makes: id, onlyStores });
      onQueued();
      // A request that is sent again gets the code that it got before, although its run has moved on.
      return isQueued && 'started' in result ? new Coded(202, result) : result;
    }),
  );
}
