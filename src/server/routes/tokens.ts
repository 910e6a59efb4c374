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
  const { authenticator: access, settings } = api.server;
  const { tokens } = access;

  api.route(
    'GET /api/me',
    { role: 'viewer', summary: "Tell the token's name and role", answer: meSchema },
    ({ client: { name, user, role } }) => ({
      name,
      user,
      role,
      maxUpload: bytesOf(settings.maxUpload),
    }),
  );

  api.route('GET /api/tokens', { role: 'admin', summary: 'List the tokens', answer: tokensSchema }, async () => ({
    tokens: await tokens.list(),
  }));

  api.route(
    'POST /api/tokens',
    { role: 'admin', summary: 'Make a token', body: newBody, answer: tokenSchema },
    ({ body }) => tokens.create(body),
  );

  api.route(
    'DELETE /api/tokens/{name}',
    { role: 'admin', summary: 'Revoke a token, by its name or id', answer: tokenSchema },
    ({ param }) => tokens.revoke(param('name')).catch(rethrowAs(404)),
  );
}
