import { z } from 'zod';
import { bytesOf } from '../../config/schemas/server.js';
import { ROLES } from '../auth/tokens.js';
import type { Api } from '../http/api.js';
import { rethrowAs } from '../http/errors.js';
import { meSchema, tokenSchema, tokensSchema } from '../schemas/responses.js';

const newBody = z.strictObject({
  name: z.string().optional(),
  role: z.enum(ROLES).optional(),
  expires: z.string().optional().describe('Such as 90d.'),
});

export function addTokenRoutes(api: Api): void {
  const { authenticator, settings } = api.server;
  const { tokens } = authenticator;

  api.route(
    'GET /api/me',
    { role: 'viewer', summary: "Show the token's name and role", response: meSchema },
    ({ client: { name, user, role } }) => ({
      name,
      user,
      role,
      maxUpload: bytesOf(settings.maxUpload),
    }),
  );

  api.route('GET /api/tokens', { role: 'admin', summary: 'List the tokens', response: tokensSchema }, async () => ({
    tokens: await tokens.list(),
  }));

  api.route(
    'POST /api/tokens',
    { role: 'admin', summary: 'Make a token', body: newBody, response: tokenSchema },
    ({ body }) => tokens.create(body),
  );

  api.route(
    'DELETE /api/tokens/{name}',
    { role: 'admin', summary: 'Revoke a token, by its name or id', response: tokenSchema },
    ({ param }) => tokens.revoke(param('name')).catch(rethrowAs(404)),
  );
}
