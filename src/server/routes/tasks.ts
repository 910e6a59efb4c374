import { z } from 'zod';
import { Workspace } from '../../config/workspace.js';
import type { Api, ApiRequest } from '../http/api.js';
import { importParams, integer, requireConnection } from '../options.js';
import { listsSchema, tasksSchema } from '../schemas/responses.js';

const { to } = importParams;
const status = z.enum(['open', 'completed']).optional();
const changeBody = z.strictObject({ answers: z.record(z.string(), z.string()).optional(), status });

export function addTaskRoutes(api: Api): void {
  const { history, dispatcher } = api.server;
  const { folder } = history.workspace;
  const placeOf = async ({ query }: ApiRequest<{ to?: string }>) => ({
    to: query.to && requireConnection(await Workspace.open(folder), query.to),
  });
  const read = { role: 'viewer', isLong: true } as const;

  api.route(
    'GET /api/tasks',
    { ...read, summary: 'List the task lists', query: z.object({ to }), response: listsSchema },
    async (request) => dispatcher.call('listTaskLists', await placeOf(request), request),
  );

  api.route(
    'GET /api/tasks/{list}',
    {
      ...read,
      summary: "Give a list's questions and tasks",
      query: z.object({ to, status, offset: integer(0), limit: integer(1) }),
      response: tasksSchema,
    },
    async (request) =>
      dispatcher.call(
        'listTasks',
        {
          ...request.query,
          name: request.param('list'),
          options: { ...(await placeOf(request)), status: request.query.status },
        },
        request,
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
      response: tasksSchema,
    },
    async (request) =>
      dispatcher.call(
        'answerTask',
        {
          name: request.param('list'),
          task: request.param('task'),
          options: { ...(await placeOf(request)), ...request.body },
        },
        request,
      ),
  );
}
