import { z } from 'zod';
import { jsonSchema } from '../../authoring/index.js';
import { listWatches } from '../../automation/watches/index.js';
import { Workspace } from '../../config/workspace.js';
import { quoted } from '../../core/wording.js';
import { FUNCTION_REFERENCE } from '../../formula/reference.js';
import { connectionsOf } from '../connections.js';
import type { Api, ApiRequest } from '../http/api.js';
import { HttpError } from '../http/errors.js';
import { flag, importParams, requireConnection, text } from '../options.js';
import * as answers from '../schemas/responses.js';

const SCHEMAS = ['template', 'pipeline', 'workspace'] as const;

export function addWorkspaceRoutes(api: Api): void {
  const { history, jobs, dispatcher: desk, metrics, onQueued } = api.server;
  const { folder } = history.workspace;
  const named = async (connection: string) => requireConnection(await Workspace.open(folder), connection);
  const connectionOf = (ask: ApiRequest<unknown>) => named(ask.param('name'));
  const read = { role: 'viewer' } as const;
  const work = { role: 'admin', isLong: true } as const;

  api.route(
    'POST /api/checks',
    {
      ...work,
      summary: 'Check every template and pipeline',
      query: z.object({ to: importParams.to }),
      answer: answers.namesSchema,
    },
    async (ask) => desk.call('check', { to: ask.query.to && (await named(ask.query.to)) }, ask),
  );

  api.route(
    'GET /api/connections',
    { ...read, summary: 'List the connections', answer: answers.connectionsSchema },
    async () => ({ connections: connectionsOf(await Workspace.open(folder)) }),
  );

  api.route(
    'POST /api/connections/{name}/test',
    { ...work, summary: 'Connect and sign in, and write nothing', answer: answers.doneSchema },
    async (ask) => desk.call('testConnection', await connectionOf(ask), ask),
  );

  api.route(
    'GET /api/connections/{name}',
    {
      ...work,
      summary: "List a connection's tables, or one table's fields",
      query: z.object({ table: text }),
      answer: answers.describedSchema,
    },
    async (ask) => desk.call('describe', { connection: await connectionOf(ask), table: ask.query.table }, ask),
  );

  api.route(
    'POST /api/connections/{name}/setup',
    {
      ...work,
      summary: "Make Lading's own tables, or give their SQL",
      query: z.object({ sql: flag }),
      answer: answers.doneSchema,
    },
    async (ask) => desk.call('setUp', { to: await connectionOf(ask), sql: ask.query.sql ?? false }, ask),
  );

  api.route(
    'GET /api/queues',
    { ...read, summary: 'Count the runs in each queue', answer: answers.queuesSchema },
    async () => ({ queues: await jobs.countByQueue() }),
  );

  api.route(
    'GET /api/watches',
    { ...read, summary: 'List the watches, and how they stand', answer: answers.watchesSchema },
    () => listWatches({ workspace: folder }),
  );

  api.route(
    'POST /api/watches/{name}/passes',
    { ...work, summary: 'Make one pass of a watch', answer: answers.doneSchema },
    (ask) => desk.callAsJob('watchOnce', ask.param('name'), ask).finally(onQueued),
  );

  api.route(
    'GET /api/schemas/{of}',
    { ...read, summary: `Give the JSON Schema of a ${SCHEMAS.join(', ')}`, answer: answers.anyObject },
    ({ param }) => {
      const of = SCHEMAS.find((each) => each === param('of'));
      return of
        ? jsonSchema(of)
        : new HttpError(404, `There is no schema ${quoted(param('of'))}. Ask for ${SCHEMAS.join(', ')}`);
    },
  );

  api.route(
    'GET /api/functions',
    { ...read, summary: 'List the functions of formulas', answer: answers.functionsSchema },
    () => ({ functions: FUNCTION_REFERENCE }),
  );

  api.route('GET /metrics', { ...read, summary: 'Give metrics for Prometheus', answer: 'text/plain' }, async () => {
    const { registry } = metrics;
    return new Response(await registry.metrics(), { headers: { 'content-type': registry.contentType } });
  });
}
