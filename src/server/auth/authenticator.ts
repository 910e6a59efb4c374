// Who a request is from, and whether it may come in.
import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { ServerSettings } from '../../config/schemas/server.js';
import { figure } from '../../core/wording.js';
import { HttpError } from '../http/errors.js';
import { hashOf, ROLES, type Role, type TokenStore } from './tokens.js';

const MINUTE = 60_000;
const MAX_FAILED_LOGINS = 60;

export interface Client {
  /** Its token's. */
  id: string;
  name: string;
  role: Role;
  /** What the history calls it. No user of the machine has such a name. */
  user: string;
}

export function requireRole(client: Client, needed: Role, what = 'This'): void {
  if (ROLES.indexOf(client.role) < ROLES.indexOf(needed))
    throw new HttpError(
      403,
      `${what} needs the role ${needed}, and this token's is ${client.role}. Ask an administrator`,
    );
}

/** Counts by the minute. Starting each minute afresh keeps the memory bounded. */
class RateLimiter {
  #counts = new Map<string, number>();
  #until = 0;

  constructor(
    readonly limit: number,
    readonly message: string,
  ) {}

  count(key: string): void {
    const now = performance.now();
    if (now >= this.#until) [this.#counts, this.#until] = [new Map(), now + MINUTE];
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    if (count <= this.limit) return;
    const seconds = Math.ceil((this.#until - now) / 1000);
    throw new HttpError(429, `${this.message}. Try again in ${seconds} s`, { 'retry-after': String(seconds) });
  }
}

export class Authenticator {
  readonly #requests: RateLimiter;
  readonly #wrong = new RateLimiter(
    MAX_FAILED_LOGINS,
    `More than ${MAX_FAILED_LOGINS} requests in a minute had no valid token`,
  );
  readonly #adminHash: Buffer;

  constructor(
    readonly tokens: TokenStore,
    adminToken: string,
    readonly settings: ServerSettings,
  ) {
    const { rateLimit } = settings;
    this.#requests = new RateLimiter(
      rateLimit,
      `This token is over its limit of ${figure(rateLimit)} requests a minute (rateLimit)`,
    );
    this.#adminHash = Buffer.from(hashOf(adminToken));
  }

  async authenticate({ headers, socket }: IncomingMessage): Promise<Client> {
    const { origin, host, authorization = '' } = headers;
    if (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host && !this.settings.origins.includes(origin))
      throw new HttpError(
        403,
        'A page of another origin cannot use this API. If it is this server behind a proxy, list it under "origins"',
      );
    const secret = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    const holder = secret === undefined ? undefined : await this.#holderOf(secret);
    if (!holder) {
      this.#wrong.count(socket.remoteAddress ?? '');
      const cause = secret
        ? 'The token is unknown, revoked or expired'
        : 'Send a token, as Authorization: Bearer TOKEN';
      throw new HttpError(401, `${cause}. An administrator makes one with: lading token create`, {
        'www-authenticate': 'Bearer',
      });
    }
    const { id, name, role } = holder;
    this.#requests.count(id);
    return { id, name, role, user: `token:${name}` };
  }

  async #holderOf(secret: string): Promise<Omit<Client, 'user'> | undefined> {
    const isAdmin = timingSafeEqual(Buffer.from(hashOf(secret)), this.#adminHash);
    // No stored token's name can start with a bracket.
    return isAdmin ? { id: 'server', name: '(server)', role: 'admin' } : this.tokens.findBySecret(secret);
  }
}
