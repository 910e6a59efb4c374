import { open } from 'node:fs/promises';
import { join, parse } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { findJobOfRun } from '../../automation/queue/cancel.js';
import { isAlive } from '../../history/owner.js';
import { type RunRecord, summaryOf } from '../../history/record.js';
import { undoRefusalOf } from '../../run/commands/undo-refusal.js';
import { requireRole } from '../auth/authenticator.js';
import { type Api, type ApiRequest, streamEvents } from '../http/api.js';
import { safeFileName } from '../http/bodies.js';
import { HttpError, HttpResult, rethrowAs } from '../http/errors.js';
import { flag, importParams, integer, optionsOf, text } from '../options.js';
import { pageOfRuns, runsByDay } from '../run-queries.js';
import * as answers from '../schemas/responses.js';

const POLL = 250;
const DAY = 86_400_000;

const instant = z
  .string()
  .regex(
    /^\d{4}-\d\d-\d\d(?:T[\d:.]+Z)?$/,
    'must be a day or an instant in UTC, such as 2025-03-09 or 2025-03-09T14:00:00Z',
  )
  .refine((written) => !Number.isNaN(Date.parse(written)), 'is not a date')
  .transform((written) => new Date(written).toISOString())
  .optional();
const listQuery = z.object({
  status: z.array(answers.runStatus).optional(),
  template: text,
  pipeline: text,
  user: text,
  retryOf: text.describe('An import, to list its retries.'),
  file: text.describe("A part of the file's name."),
  since: instant,
  until: instant,
  parent: text.describe("A pipeline's run, to list its steps' runs."),
  after: text.describe('The "next" of the page before.'),
  limit: integer(1, 1000),
});
const rowsQuery = z.object({ outcome: answers.rowOutcome.optional(), offset: integer(0), limit: integer(1, 1000) });
const retryQuery = z.object({
  lines: z
    .string()
    .regex(/^\d+(?:,\d+)*$/, 'must be line numbers, as in 4,9')
    .optional(),
  ...importParams,
});
const retryBody = z.strictObject({
  mends: z
    .array(
      z.strictObject({
        line: z.int().min(1),
        item: z.int().min(0).max(1e6).optional(),
        cells: z.record(z.string(), z.string()),
      }),
    )
    .optional()
    .describe('Corrections to failed rows, by column. Without "lines", only these rows are run.'),
});
const undoQuery = z.object({ plan: flag, to: importParams.to, force: flag, lockTimeout: text });

/** The name is percent-encoded whole, so that it can neither end the header nor be taken for a parameter of it. */
function attachment(name: string): string {
  const encoded = encodeURIComponent(safeFileName(name)).replace(
    /['()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16)}`,
  );
  return `attachment; filename="${safeFileName(name).replace(/[^\w. -]/g, '_')}"; filename*=UTF-8''${encoded}`;
}

/** A run that the library shows is an answer, whatever became of the run. */
const shown = (result: object) => ('run' in result ? new HttpResult(200, result) : result);

export function addRunRoutes(api: Api): void {
  const { history, jobs, dispatcher: desk, tempFolder: scratch, settings, stopping } = api.server;
  const followers = new Set<AbortSignal>();
  const runOf = (ask: ApiRequest<unknown>) => history.find(ask.param('run')).catch(rethrowAs(404));
  const progressOf = async (run: RunRecord) => (await findJobOfRun(jobs, run))?.progress;

  async function ownRunOf(ask: ApiRequest<unknown>): Promise<string> {
    const { run, user } = await runOf(ask);
    if (user !== ask.client.user) requireRole(ask.client, 'admin', "Changing someone else's run");
    return run;
  }

  /** Whoever starts a query or a pipeline does not thereby choose its rows. */
  async function isOfServer(id: string): Promise<boolean> {
    const run = await history.find(id);
    const { parent, file } = run.retryOf ? await history.find(run.retryOf) : run;
    return file === 'query' || (parent !== undefined && (await history.find(parent)).pipeline !== undefined);
  }

  /** So that a killed run never shows as running. It may have to ask a target, so a runner does it. */
  async function settleDead(): Promise<void> {
    const runs = await history.store.find({ unsettled: true });
    if (runs.some(({ status, owner }) => status === 'running' && !isAlive(owner)))
      await desk.callHistory('tidy', undefined);
  }

  function download(ask: ApiRequest<unknown>, part: 'rejects' | 'file', stillFailed?: boolean): Promise<object> {
    return scratch.withSubfolder(async (folder) => {
      const path = join(folder, part);
      const result = await desk.call('show', { id: (await runOf(ask)).run, [part]: path, stillFailed }, ask);
      if (!('run' in result)) return result;
      // It is sent from the open handle, and so outlasts its folder.
      const file = await open(path);
      const headers = {
        'content-type': part === 'file' ? 'application/octet-stream' : 'text/csv; charset=utf-8',
        'content-length': String((await file.stat()).size),
        'content-disposition': attachment(part === 'file' ? result.file : `${parse(result.file).name}.rejects.csv`),
      };
      const content = file.createReadStream();
      if (ask.disconnected.aborted) content.destroy();
      ask.disconnected.addEventListener('abort', () => content.destroy());
      return new Response(Readable.toWeb(content) as ReadableStream, { headers });
    });
  }

  const read = { role: 'viewer' } as const;
  const change = { role: 'importer', isLong: true } as const;

  api.route(
    'GET /api/runs',
    { ...read, summary: 'List runs, newest first', query: listQuery, answer: answers.runsSchema },
    async ({ query }) => {
      await settleDead();
      return pageOfRuns(history, query);
    },
  );

  api.route(
    'GET /api/days',
    { ...read, summary: 'Count runs and rows by day', query: z.object({ since: instant }), answer: answers.daysSchema },
    async ({ query }) => ({
      days: await runsByDay(history, query.since ?? new Date(Date.now() - 30 * DAY).toISOString().slice(0, 10)),
    }),
  );

  api.route('GET /api/runs/{run}', { ...read, summary: 'Show a run', answer: answers.runSchema }, async (ask) => {
    const result = await desk.callHistory('show', { id: (await runOf(ask)).run }, ask);
    // It is read afterwards, since a client that sees the run ended will not ask again.
    const run = await runOf(ask);
    return shown({ ...result, progress: await progressOf(run), noUndo: await undoRefusalOf(history, run) });
  });

  api.route(
    'GET /api/runs/{run}/rows',
    { ...read, summary: "List a page of a run's rows", query: rowsQuery, answer: answers.outcomesSchema },
    async (ask) => desk.callHistory('pageOfOutcomes', { ...ask.query, run: (await runOf(ask)).run }, ask),
  );

  api.route(
    'GET /api/runs/{run}/failures',
    {
      ...read,
      summary: 'List a page of the rows that are still failed, with their values',
      query: rowsQuery.omit({ outcome: true }),
      answer: answers.failuresSchema,
    },
    async (ask) => desk.call('pageOfFailures', { ...ask.query, run: (await runOf(ask)).run }, ask),
  );

  api.route(
    'GET /api/runs/{run}/rejects',
    { ...read, summary: 'Download the failed rows', query: z.object({ stillFailed: flag }), answer: 'text/csv' },
    (ask) => download(ask, 'rejects', ask.query.stillFailed),
  );

  api.route(
    'GET /api/runs/{run}/file',
    { ...read, summary: 'Download the stored file', answer: 'application/octet-stream' },
    (ask) => download(ask, 'file'),
  );

  api.route(
    'GET /api/runs/{run}/events',
    { ...read, summary: 'Follow a run until it ends', answer: 'text/event-stream' },
    async (ask) => {
      const { run: id } = await runOf(ask);
      for (const left of followers) if (left.aborted) followers.delete(left);
      if (followers.size >= settings.maxPending)
        throw new HttpError(
          503,
          `${settings.maxPending} runs are being followed, which is the limit (maxPending). Ask for the run instead`,
        );
      followers.add(ask.disconnected);
      return streamEvents(ask.context, async (send) => {
        for (let last = ''; !ask.disconnected.aborted && !stopping.aborted; await sleep(POLL)) {
          await settleDead();
          // The job is looked for first: it is removed only after its run has ended.
          const isQueued = await jobs.find(id);
          const run = await history.find(id);
          if (!isQueued && run.status !== 'running' && run.status !== 'queued') return send('result', summaryOf(run));
          const progress = (await progressOf(run)) ?? {
            phase: run.status === 'running' ? 'starting' : 'queued',
            rows: 0,
            failed: 0,
            fraction: 0,
          };
          if (JSON.stringify(progress) !== last) await send('progress', progress);
          last = JSON.stringify(progress);
        }
      });
    },
  );

  api.route(
    'POST /api/runs/{run}/retry',
    {
      ...change,
      summary: 'Run the rows that are still failed',
      query: retryQuery,
      body: retryBody,
      answer: answers.resultSchema,
    },
    async (ask) => {
      const { lines, ...query } = ask.query;
      const id = await ownRunOf(ask);
      const { mends } = ask.body;
      if (mends && (await isOfServer(id))) requireRole(ask.client, 'admin', 'Mending rows that came from no upload');
      const options = {
        mends,
        ...(await optionsOf(query, ask.client, history.workspace.folder)),
        lines: lines?.split(',').map(Number),
      };
      return desk.callAsJob('retry', { id, options }, ask, { changesRun: id });
    },
  );

  api.route(
    'POST /api/runs/{run}/undo',
    { ...change, summary: 'Put back what a run changed', query: undoQuery, answer: answers.undoSchema },
    async (ask) => {
      const { plan, ...query } = ask.query;
      const id = await ownRunOf(ask);
      const { to, force, lockTimeout } = await optionsOf(query, ask.client, history.workspace.folder);
      return desk.callAsJob('undo', { id, options: { plan, to, force, lockTimeout } }, ask, { changesRun: id });
    },
  );

  api.route(
    'POST /api/runs/{run}/cancel',
    { role: 'importer', summary: 'Stop a run, or take it out of its queue', answer: answers.summarySchema },
    async (ask) => {
      const result = await desk.cancel(await ownRunOf(ask), ask);
      return 'run' in result ? shown(result) : new HttpError(409, result.errors);
    },
  );

  api.route(
    'POST /api/runs/{run}/purge',
    { role: 'admin', summary: "Erase a run's stored file and values", answer: answers.doneSchema },
    async (ask) => desk.callHistory('purge', (await runOf(ask)).run, ask),
  );
}
