// What a route declares, and how OpenAPI tells it.
import type { RouteConfig } from '@hono/zod-openapi';
import { z } from 'zod';
import type { Role } from '../auth/tokens.js';
import { refusedSchema } from '../schemas/responses.js';

export interface Route<Query extends z.ZodObject, Body extends z.ZodType> {
  role: Role;
  summary: string;
  query?: Query;
  /** The schema of a JSON body. */
  body?: Body;
  /** A body that the route reads itself. */
  takes?: 'file' | 'data';
  /** A schema, or the type of an answer that is not JSON. */
  answer: z.ZodType | string;
  /** It takes a place among the pending requests, and tells its progress to a client that accepts events. */
  isLong?: true;
  /** It takes an Idempotency-Key, and answers 202 if it queues its run. */
  makesRun?: true;
}

const FILE = { schema: { type: 'string', format: 'binary' } } as const;
const OBJECT = { schema: { type: 'object' } } as const;
const DATA = { 'application/json': OBJECT, 'application/x-www-form-urlencoded': OBJECT };
const MULTIPART = { schema: { type: 'object', properties: { file: FILE.schema } } } as const;
const BODIES = { data: DATA, file: { 'application/octet-stream': FILE, 'multipart/form-data': MULTIPART, ...DATA } };

export function routeConfigOf(method: string, path: string, route: Route<z.ZodObject, z.ZodType>): RouteConfig {
  const { role, summary, query, body, takes, answer, isLong, makesRun } = route;
  const json = (schema: z.ZodType) => ({ 'application/json': { schema } });
  const content =
    typeof answer === 'string' ? { [answer]: FILE } : { ...json(answer), ...(isLong && { 'text/event-stream': FILE }) };
  const sent = body ? json(body) : takes && BODIES[takes];
  return {
    method: method.toLowerCase() as RouteConfig['method'],
    path,
    summary,
    description: `Needs the role ${role}.`,
    security: [{ token: [] }],
    request: {
      params: z.object(Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]))),
      query,
      headers: makesRun && z.object({ 'Idempotency-Key': z.string().optional() }),
      body: sent && { content: sent },
    },
    responses: {
      200: { description: 'Done.', content },
      ...(makesRun && { 202: { description: 'Queued.', content } }),
      ...(isLong &&
        typeof answer !== 'string' && {
          422: { description: 'The command would exit 1.', content: json(z.union([answer, refusedSchema])) },
        }),
      default: { description: 'Refused.', content: json(refusedSchema) },
    },
  };
}
