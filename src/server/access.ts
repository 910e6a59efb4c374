// Who a request is from, and whether it may come in.
import { timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { ServerSettings } from '../config/schemas/server.js';
import { figure } from '../core/wording.js';
import { Refusal } from './refusal.js';
import { hashOf, ROLES, type Role, type Tokens } from './tokens.js';

const MINUTE = 60_000;
const WRONG_TOKENS = 60;

export interface Client {
  /** Its token's. */
  id: string;
  name: string;
  role: Role;
  /** What the history calls it. No user of the machine has such a name. */
  user: string;
}

export function demandRole(client: Client, needed: Role, what = 'This'): void {
  if (ROLES.indexOf(client.role) < ROLES.indexOf(needed))
    throw new Refusal(
      403,
      `${what} needs the role ${needed}, and this token's is ${client.role}. Ask an administrator`,
    );
}

/** Counts by the minute. Starting each minute afresh keeps the memory bounded. */
class Rate {
  #counts = new Map<string, number>();
  #until = 0;

  constructor(
    readonly limit: number,
    readonly complaint: string,
  ) {}

  count(key: string): void {
    const now = performance.now();
    if (now >= this.#until) [this.#counts, this.#until] = [new Map(), now + MINUTE];
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    if (count <= this.limit) return;
    const seconds = Math.ceil((this.#until - now) / 1000);
    throw new Refusal(429, `${this.complaint}. Try again in ${seconds} s`, { 'retry-after': String(seconds) });
  }
}

export class Access {
  readonly #requests: Rate;
  readonly #wrong = new Rate(WRONG_TOKENS, `More than ${WRONG_TOKENS} requests in a minute had no valid token`);
  readonly #adminHash: Buffer;

  constructor(
    readonly tokens: Tokens,
    adminToken: string,
    readonly settings: ServerSettings,
  ) {
    const { rateLimit } = settings;
    this.#requests = new Rate(
      rateLimit,
      `This token is over its limit of ${figure(rateLimit)} requests a minute (rateLimit)`,
    );
    this.#adminHash = Buffer.from(hashOf(adminToken));
  }

  async admit({ headers, socket }: IncomingMessage): Promise<Client> {
    const { origin, host, authorization = '' } = headers;
    if (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host && !this.settings.origins.includes(origin))
      throw new Refusal(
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
      throw new Refusal(401, `${cause}. An administrator makes one with: lading token create`, {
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
    return isAdmin ? { id: 'server', name: '(server)', role: 'admin' } : this.tokens.holderOf(secret);
  }
}
