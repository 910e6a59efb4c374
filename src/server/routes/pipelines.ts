import { z } from 'zod';
import { parseData } from '../../automation/pipelines/data.js';
import { ensureRecord, findRecord } from '../../automation/queue/records.js';
import { laneOf, pipelineJob } from '../../automation/schedules/trigger-state.js';
import { changeTriggerOf, scheduleOf } from '../../automation/schedules/triggers.js';
import { loadPipeline, PIPELINES } from '../../config/pipeline/load.js';
import { quoted } from '../../core/wording.js';
import { toRefused } from '../../run/commands/with-history.js';
import { stoppedResult } from '../../run/result.js';
import { documentsOf } from '../documents/requests.js';
import type { Api, ApiRequest } from '../http/api.js';
import { isForm, isJson, parseForm, readText } from '../http/bodies.js';
import { badRequest, HttpResult, httpError } from '../http/errors.js';
import { runIdFor } from '../http/idempotency.js';
import { flag, integer } from '../options.js';
import { pageOfRuns } from '../run-queries.js';
import { pipelinesSchema, resultSchema } from '../schemas/responses.js';

const runQuery = z.object({ plan: flag, limit: integer(1), async: flag });

/** JSON is passed on as text, so that its numbers keep their digits. */
async function inputOf({ incoming }: ApiRequest<unknown>): Promise<string> {
  const text = (await readText(incoming)).trim();
  const input = isForm(incoming) && !isJson(text) ? JSON.stringify(Object.fromEntries(parseForm(text))) : text || '{}';
  parseData(input, 'The body');
  return input;
}

export function addPipelineRoutes(api: Api): void {
  const { history, jobs, dispatcher, onQueued } = api.server;
  const { workspace } = history;
  const { nameOf } = documentsOf(api, PIPELINES);

  async function summaryOf(name: string) {
    const last = (await pageOfRuns(history, { pipeline: name, limit: 1 })).runs[0] ?? null;
    const blank = { name, description: null, schedule: null, trigger: null, next: null, last };
    try {
      const { value } = await loadPipeline(workspace, name);
      const { description, schedule, timezone, trigger } = value;
      const error = (await changeTriggerOf(history, name, value)?.state.read())?.error;
      return {
        ...blank,
        description: description ?? null,
        schedule: schedule ?? null,
        timezone,
        trigger: typeof trigger === 'object' ? 'changes' : (trigger ?? null),
        next: scheduleOf(history, name, value)?.after(new Date()) ?? null,
        errors: error ? [{ code: 'trigger_failed', message: error }] : [],
      };
    } catch (error) {
      return { ...blank, errors: toRefused(error).errors };
    }
  }

  async function queue(request: ApiRequest<unknown>, pipeline: string): Promise<HttpResult> {
    const input = await inputOf(request);
    const job = pipelineJob(pipeline, input, request.client.user, await runIdFor(history, request, input));
    // If two identical requests pass this check together, the second job finds that its run has ended, and does nothing.
    if (!(await findRecord(history, job.id))) await jobs.add(job);
    const { run, status } = await ensureRecord(history, job);
    onQueued();
    return new HttpResult(202, { ...stoppedResult('queued', []), run, status, pipeline });
  }

  const common = { rawBody: 'data', response: resultSchema, isLong: true, createsRun: true } as const;

  api.route(
    'GET /api/pipelines',
    { role: 'viewer', summary: 'List the pipelines, with their last and next runs', response: pipelinesSchema },
    async () => ({
      pipelines: await Promise.all(PIPELINES.files(workspace).map(({ name }) => summaryOf(name))),
    }),
  );

  api.route(
    'POST /api/pipelines/{name}/runs',
    { ...common, role: 'admin', summary: 'Run or plan a pipeline, with the body as its trigger', query: runQuery },
    async (request) => {
      const { plan, limit, async } = request.query;
      const name = nameOf(request);
      if (async && (plan || limit))
        throw badRequest('A queued run takes neither "plan" nor "limit". Leave out async=true');
      if (async) return queue(request, name);
      const input = await inputOf(request);
      if (plan) return dispatcher.call('runPipeline', { name, options: { input, limit, plan } }, request);
      const { schedule } = (await loadPipeline(workspace, name)).value;
      const id = await runIdFor(history, request, input);
      return dispatcher.callAsJob('runPipeline', { name, options: { input, limit, id } }, request, {
        createsRun: id,
        lane: schedule && laneOf(name),
      });
    },
  );

  api.route(
    'POST /api/pipelines/{name}/webhook',
    { ...common, role: 'importer', summary: 'Queue a pipeline whose trigger is webhook' },
    async (request) => {
      const name = nameOf(request);
      if ((await loadPipeline(workspace, name)).value.trigger === 'webhook') return queue(request, name);
      throw httpError(
        404,
        'not_found',
        `The pipeline ${quoted(name)} has no webhook. Give it one with "trigger: webhook"`,
      );
    },
  );
}
