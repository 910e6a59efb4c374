import { Client, type Reply, type Request, type Session, type Trouble, troubleByStatus } from '../services/client.js';
import { baseOf, type SettingsOf, timeoutOf } from '../services/settings.js';

export type Cells = Record<string, { value?: unknown } | undefined>;

function troubleOf(reply: Reply): Trouble | undefined {
  const { message, description, error } = (reply.body ?? {}) as Record<string, string | undefined>;
  const trouble = troubleByStatus(reply, [message, description, error].filter(Boolean).join(': '));
  if (reply.status === 429 && trouble) trouble.wait ??= Number(reply.headers.get('x-ratelimit-reset')) || undefined;
  // It gives the same status for a wrong token and for a table that the token cannot see.
  if (reply.status === 401 && trouble)
    trouble.remedy =
      'Check the table\'s id, "realm" and "token" in lading.yaml, and that the token is assigned to the app';
  return trouble;
}

export class Api {
  readonly client: Client;
  readonly #base: string;

  constructor(settings: SettingsOf<'quickbase'>, session: Session) {
    this.#base = baseOf(settings.url ?? 'https://api.quickbase.com/v1');
    this.client = new Client(
      {
        name: 'Quickbase',
        timeout: timeoutOf(settings),
        rate: { calls: 100, per: 10_000 },
        signIn: async () => ({
          headers: { 'qb-realm-hostname': settings.realm, authorization: `QB-USER-TOKEN ${settings.token}` },
        }),
        troubleOf,
      },
      session,
    );
  }

  send<Body>(
    method: Request['method'],
    path: string,
    rest: Pick<Request, 'body' | 'writes'> = {},
  ): Promise<Reply<Body>> {
    return this.client.send<Body>({ method, url: this.#base + path, ...rest });
  }
}
