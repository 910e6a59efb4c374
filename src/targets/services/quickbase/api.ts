import { baseUrlOf, type SettingsOf, timeoutOf } from '../../../config/schemas/service.js';
import { LadingError } from '../../../core/errors.js';
import { keepSecret } from '../../../core/secrets.js';
import { type CallFailure, Client, failureFromReply, type Reply, type Request, type Session } from '../client.js';

export type Cells = Record<string, { value?: unknown } | undefined>;

function failureOf(reply: Reply): CallFailure | undefined {
  const { message, description, error } = (reply.body ?? {}) as Record<string, string | undefined>;
  const failure = failureFromReply(reply, [message, description, error].filter(Boolean).join(': '));
  if (reply.status === 429 && failure) failure.waitMs ??= Number(reply.headers.get('x-ratelimit-reset')) || undefined;
  // Quickbase answers 401 both for a wrong token and for a table that the token cannot see.
  if (reply.status === 401 && failure)
    failure.advice =
      'Check the table\'s id, "realm" and "token" in lading.yaml, and that the token is assigned to the app';
  return failure;
}

/** Validates a setting that is sent in a header. The error omits the value, which may be a secret. */
function headerOf(settings: SettingsOf<'quickbase'>, name: 'realm' | 'token'): string {
  const value = settings[name].trim();
  if (/^[ -~]+$/.test(value)) return value;
  throw new LadingError(
    'invalid_connection',
    `The "${name}" of a Quickbase connection has a line break, or a character that is not plain ASCII. Correct it in lading.yaml, or in the variable that it names`,
  );
}

export class Api {
  readonly client: Client;
  readonly #base: string;

  constructor(settings: SettingsOf<'quickbase'>, session: Session) {
    this.#base = baseUrlOf(settings.url ?? 'https://api.quickbase.com/v1');
    const [realm, token] = [headerOf(settings, 'realm'), headerOf(settings, 'token')];
    keepSecret(token);
    this.client = new Client(
      {
        name: 'Quickbase',
        timeout: timeoutOf(settings),
        rate: { calls: 100, per: 10_000 },
        signIn: async () => ({
          headers: { 'qb-realm-hostname': realm, authorization: `QB-USER-TOKEN ${token}` },
        }),
        failureOf,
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
