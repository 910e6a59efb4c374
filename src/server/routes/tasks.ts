import { z } from 'zod';
import { Workspace } from '../../config/workspace.js';
import type { Api, ApiRequest } from '../http/api.js';
import { importParams, integer, requireConnection } from '../options.js';
import { listsSchema, tasksSchema } from '../schemas/responses.js';

const { to } = importParams;
const status = z.enum(['open', 'completed']).optional();
const changeBody = z.strictObject({ answers: z.record(z.string(), z.string()).optional(), status });

export function addTaskRoutes(api: Api): void {
  const { history, dispatcher: desk } = api.server;
  const { folder } = history.workspace;
  const placeOf = async ({ query }: ApiRequest<{ to?: string }>) => ({
    to: query.to && requireConnection(await Workspace.open(folder), query.to),
  });
  const read = { role: 'viewer', isLong: true } as const;

  api.route(
    'GET /api/tasks',
    { ...read, summary: 'List the task lists', query: z.object({ to }), answer: listsSchema },
    async (ask) => desk.call('listTaskLists', await placeOf(ask), ask),
  );

  api.route(
    'GET /api/tasks/{list}',
    {
      ...read,
      summary: "Give a list's questions and tasks",
      query: z.object({ to, status, offset: integer(0), limit: integer(1) }),
      answer: tasksSchema,
    },
    async (ask) =>
      desk.call(
        'listTasks',
        { ...ask.query, name: ask.param('list'), options: { ...(await placeOf(ask)), status: ask.query.status } },
        ask,
      ),
  );

  api.route(
    'POST /api/tasks/{list}/{task}',
    {
      role: 'importer',
      isLong: true,
      summary: 'Answer, complete or reopen a task',
      query: z.object({ to }),
      body: changeBody,
      answer: tasksSchema,
    },
    async (ask) =>
      desk.call(
        'answerTask',
        { name: ask.param('list'), task: ask.param('task'), options: { ...(await placeOf(ask)), ...ask.body } },
        ask,
      ),
  );
}
