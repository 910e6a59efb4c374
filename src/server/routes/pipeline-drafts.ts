// The routes that the pipeline editor uses for a text that is not saved.
import { z } from 'zod';
import { removeSetting } from '../../authoring/remove-setting.js';
import { PIPELINES } from '../../config/pipeline/load.js';
import { documentsOf, draftBody } from '../documents/requests.js';
import type { Api } from '../http/api.js';
import { integer } from '../options.js';
import { outlineSchema, settingPath, stepSamplesSchema } from '../schemas/pipeline-drafts.js';
import { documentSchema, resultSchema } from '../schemas/responses.js';

const pipelineDraftBody = draftBody.extend({
  input: z.string().optional().describe('JSON to use as the trigger. As text, its numbers keep their digits.'),
});

export function addPipelineDraftRoutes(api: Api): void {
  const { dispatcher } = api.server;
  const { saved, withDraft } = documentsOf(api, PIPELINES);
  const common = { role: 'admin', isLong: true } as const;

  api.route(
    'POST /api/pipelines/{name}/outline',
    {
      ...common,
      summary: 'List what is in scope at each step of a draft',
      body: pipelineDraftBody,
      response: outlineSchema,
    },
    (request) =>
      withDraft(request, (name) =>
        dispatcher.call('outlinePipeline', { name, options: { input: request.body.input } }, request),
      ),
  );

  api.route(
    'POST /api/pipelines/{name}/samples',
    {
      ...common,
      summary: 'Give the first records that reach a step of a draft, and what it would write',
      body: pipelineDraftBody.extend({ step: settingPath.describe('Its path, such as ["steps", 2].') }),
      response: stepSamplesSchema,
    },
    (request) => {
      const options = { step: request.body.step, input: request.body.input };
      return withDraft(request, (name) => dispatcher.call('sampleStep', { name, options }, request));
    },
  );

  api.route(
    'POST /api/pipelines/{name}/plans',
    {
      ...common,
      summary: 'Plan a pipeline, or a draft of it',
      query: z.object({ limit: integer(1) }),
      body: pipelineDraftBody,
      response: resultSchema,
    },
    (request) => {
      const options = { input: request.body.input, limit: request.query.limit, plan: true };
      return withDraft(request, (name) => dispatcher.call('runPipeline', { name, options }, request));
    },
  );

  api.route(
    'POST /api/pipelines/{name}/copy',
    {
      role: 'admin',
      summary: 'Copy a pipeline, without its schedule and trigger',
      query: z.object({ name: z.string().describe('The name of the copy.') }),
      response: documentSchema,
    },
    // With a schedule or a trigger, the copy would start to write before anyone had edited it.
    (request) =>
      saved(request).copy(request.query.name, (text) =>
        removeSetting(removeSetting(text, [], 'schedule'), [], 'trigger'),
      ),
  );
}
