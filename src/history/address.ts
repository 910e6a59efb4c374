// How the history names a target, and finds the way to it again without having kept a password.
import { resolve } from 'node:path';
import { isServiceUrl, serviceAddress } from '../config/schemas/service.js';
import { loadTemplate } from '../config/template/load.js';
import type { Connection, Workspace } from '../config/workspace.js';
import { LadingError } from '../core/errors.js';
import { searchPathOf } from '../targets/sql/dialects/postgres/search-path.js';
import { serverKindOf } from '../targets/sql/server-url.js';
import type { RunRecord } from './record.js';

const PORTS: Record<string, string> = { postgres: '5432', mysql: '3306' };

/**
 * The same for every user and every way of writing the URL. It has no schema: the history names each table with its
 * schema, so it knows a table again whether a URL or a template named that schema.
 */
export function addressOf({ url, folder }: Pick<Connection, 'url' | 'folder'>): string | undefined {
  if (/^sqlite:/i.test(url)) return `sqlite:${resolve(folder, url.replace(/^sqlite:(?:\/\/)?/i, ''))}`;
  if (isServiceUrl(url)) return serviceAddress(url);
  if (!URL.canParse(url)) return undefined;
  const { hostname, port, pathname, searchParams, hash } = new URL(url);
  const kind = serverKindOf(url);
  // In a malformed URL, a part of the password can end up anywhere.
  if (!kind || hash !== '' || pathname.includes('@') || [...searchParams.keys()].some((name) => name.includes('@')))
    return undefined;
  const host =
    searchParams.get('host') ??
    searchParams.get('socket') ??
    hostname.toLowerCase().replace(/^(?:localhost)?$/, '127.0.0.1');
  return `${kind}://${host}:${port || PORTS[kind]}${pathname}`;
}

function schemasOf(url: string): string {
  const schemas = serverKindOf(url) === 'postgres' ? searchPathOf(new URL(url)) : undefined;
  return schemas?.filter((name) => name !== '$user').join(', ') ?? 'public';
}

/** Whether a connection leads to a run's database, and finds the same tables there under names with no schema. */
export function isTargetOf(given: Pick<Connection, 'url' | 'folder'>, run: RunRecord): boolean {
  if (addressOf(given) !== run.target) return false;
  return !run.connection || schemasOf(given.url) === schemasOf(run.connection.url);
}

/** Whether two runs' connections name the same schemas. */
export const haveSameSchemas = (a: RunRecord, b: RunRecord) =>
  !a.connection || !b.connection || schemasOf(a.connection.url) === schemasOf(b.connection.url);

export function withoutSecrets(url: string): string {
  if (/^sqlite:/i.test(url)) return url;
  if (isServiceUrl(url)) return serviceAddress(url);
  const parsed = new URL(url);
  parsed.password = '';
  for (const name of [...parsed.searchParams.keys()])
    if (/pass|pwd|secret|token/i.test(name)) parsed.searchParams.delete(name);
  return parsed.href;
}

/**
 * The connection to a run's target: `to` if it is given, else one of the workspace's or the template's that leads there,
 * else the stored URL, for a server that needs no password or finds it elsewhere.
 */
export async function findConnection(
  run: RunRecord,
  workspace: Workspace,
  to?: string,
  force = false,
): Promise<Connection> {
  const { target, connection, template } = run;
  if (to !== undefined) {
    const given = workspace.connection(to, '.');
    if (force || target === undefined || isTargetOf(given, run)) return given;
    if (connection && addressOf(given) === target) {
      throw new LadingError(
        `The run used the schema ${schemasOf(connection.url)}, and --to uses ${schemasOf(given.url)}. Name the same schema in the URL, or add --force`,
      );
    }
    throw new LadingError(
      `The run wrote to ${target}, and --to names another database. If that is where it has moved to, add --force`,
    );
  }
  if (!connection) throw new LadingError('The run never reached a database. Name one with --to');
  const names = [connection.name, ...Object.keys(workspace.settings.value.connections ?? {})];
  const ways = names.map((name) => async () => workspace.connection(name, '.'));
  if (template) {
    ways.push(async () => {
      const { value, folder } = await loadTemplate(workspace, template);
      return workspace.connection(value.connection, folder);
    });
  }
  for (const way of ways) {
    const found = await way().catch(() => undefined);
    if (found && isTargetOf(found, run)) return found;
  }
  return { url: connection.url, folder: connection.folder, embedded: false };
}
