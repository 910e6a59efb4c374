// What the editor of pipelines asks about a text that is not saved.
import { z } from 'zod';
import { removeSetting } from '../../authoring/remove-setting.js';
import { PIPELINES } from '../../config/pipeline/load.js';
import { documentsOf, draftBody } from '../documents/requests.js';
import type { Api } from '../http/api.js';
import { integer } from '../options.js';
import { outlineSchema, settingPath, stepSamplesSchema } from '../schemas/pipeline-drafts.js';
import { documentSchema, resultSchema } from '../schemas/responses.js';

const trialBody = draftBody.extend({
  input: z.string().optional().describe('JSON to stand for the trigger. As text, its numbers keep their digits.'),
});

export function addPipelineDraftRoutes(api: Api): void {
  const { dispatcher: desk } = api.server;
  const { saved, trying } = documentsOf(api, PIPELINES);
  const trial = { role: 'admin', isLong: true } as const;

  api.route(
    'POST /api/pipelines/{name}/outline',
    { ...trial, summary: 'Tell what is in scope at each step of a draft', body: trialBody, answer: outlineSchema },
    (ask) => trying(ask, (name) => desk.call('outlinePipeline', { name, options: { input: ask.body.input } }, ask)),
  );

  api.route(
    'POST /api/pipelines/{name}/samples',
    {
      ...trial,
      summary: 'Give the first records that reach a step of a draft, and what it would write',
      body: trialBody.extend({ step: settingPath.describe('Its path, such as ["steps", 2].') }),
      answer: stepSamplesSchema,
    },
    (ask) => {
      const options = { step: ask.body.step, input: ask.body.input };
      return trying(ask, (name) => desk.call('sampleStep', { name, options }, ask));
    },
  );

  api.route(
    'POST /api/pipelines/{name}/plans',
    {
      ...trial,
      summary: 'Plan a pipeline, or a draft of it',
      query: z.object({ limit: integer(1) }),
      body: trialBody,
      answer: resultSchema,
    },
    (ask) => {
      const options = { input: ask.body.input, limit: ask.query.limit, plan: true };
      return trying(ask, (name) => desk.call('runPipeline', { name, options }, ask));
    },
  );

  api.route(
    'POST /api/pipelines/{name}/copy',
    {
      role: 'admin',
      summary: 'Copy a pipeline, without its schedule and trigger',
      query: z.object({ name: z.string().describe("The copy's.") }),
      answer: documentSchema,
    },
    // With those, the copy would start to write beside the original before anyone has changed it.
    (ask) =>
      saved(ask).copy(ask.query.name, (text) => removeSetting(removeSetting(text, [], 'schedule'), [], 'trigger')),
  );
}
