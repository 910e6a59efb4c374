// How the history identifies a target, and reconnects to it without storing a password.
import { resolve } from 'node:path';
import { isPostgresUrl } from '../config/postgres-url.js';
import { isServiceUrl, serviceAddress } from '../config/schemas/service.js';
import { loadTemplate } from '../config/template/load.js';
import type { Connection, Workspace } from '../config/workspace.js';
import { LadingError } from '../core/errors.js';
import { overrideRemedy } from '../core/remedies.js';
import { databaseOf } from '../targets/registry.js';
import { searchPathOf } from '../targets/sql/dialects/postgres/search-path.js';
import { pathOf } from '../targets/sql/dialects/sqlite/url.js';
import type { RunRecord } from './record.js';

/**
 * A target's address is the same for every user and every form of the URL. It has no schema: the history stores each
 * table with its schema, so it recognises the table whether a URL or a template named that schema.
 */
export function addressOf({ url, folder }: Pick<Connection, 'url' | 'folder'>): string | undefined {
  const database = databaseOf(url);
  if (database?.name === 'sqlite') return `sqlite:${resolve(folder, pathOf(url))}`;
  if (isServiceUrl(url)) return serviceAddress(url);
  if (!URL.canParse(url)) return undefined;
  const { hostname, port, pathname, searchParams, hash } = new URL(url);

  // In a malformed URL, a part of the password can end up anywhere.
  if (!database || hash !== '' || pathname.includes('@') || [...searchParams.keys()].some((name) => name.includes('@')))
    return undefined;
  const host =
    searchParams.get('host') ??
    searchParams.get('socket') ??
    hostname.toLowerCase().replace(/^(?:localhost)?$/, '127.0.0.1');
  return `${database.name}://${host}:${port || database.defaultPort}${pathname}`;
}

function schemasOf(url: string): string {
  const schemas = isPostgresUrl(url) ? searchPathOf(new URL(url)) : undefined;
  return schemas?.filter((name) => name !== '$user').join(', ') ?? 'public';
}

/** Whether a connection is to a run's database, and resolves unqualified table names to the same schemas. */
export function isTargetOf(given: Pick<Connection, 'url' | 'folder'>, run: RunRecord): boolean {
  if (addressOf(given) !== run.target) return false;
  return !run.connection || schemasOf(given.url) === schemasOf(run.connection.url);
}

/** Whether two runs' connections name the same schemas. */
export const haveSameSchemas = (a: RunRecord, b: RunRecord) =>
  !a.connection || !b.connection || schemasOf(a.connection.url) === schemasOf(b.connection.url);

export function withoutSecrets(url: string): string {
  if (databaseOf(url)?.name === 'sqlite') return url;
  if (isServiceUrl(url)) return serviceAddress(url);
  const parsed = new URL(url);
  parsed.password = '';
  for (const name of [...parsed.searchParams.keys()])
    if (/pass|pwd|secret|token/i.test(name)) parsed.searchParams.delete(name);
  return parsed.href;
}

/**
 * The connection to a run's target. In order of preference: `to`, a matching connection of the workspace or the
 * template, or the stored URL, which works if the server needs no password or the driver finds it elsewhere.
 */
export async function findConnection(
  run: RunRecord,
  workspace: Workspace,
  to?: string,
  allowOtherTarget = false,
): Promise<Connection> {
  const { target, connection, template } = run;
  if (to !== undefined) {
    const given = workspace.connection(to, '.');
    if (allowOtherTarget || target === undefined || isTargetOf(given, run)) return given;
    if (connection && addressOf(given) === target) {
      throw new LadingError(
        'other_target',
        `The run used the schema ${schemasOf(connection.url)}, and the given connection uses ${schemasOf(given.url)}. Name the same schema in the URL`,
        { remedy: overrideRemedy('otherTarget', 'To use that schema anyway') },
      );
    }
    throw new LadingError(
      'other_target',
      `The run wrote to ${target}, and the given connection names another database`,
      { remedy: overrideRemedy('otherTarget', 'If the database has moved there') },
    );
  }
  if (!connection)
    throw new LadingError('connection_not_found', 'The run never reached a database', {
      remedy: { setting: 'to', purpose: 'To name one' },
    });
  const names = [connection.name, ...Object.keys(workspace.settings.value.connections ?? {})];
  const candidates = names.map((name) => async () => workspace.connection(name, '.'));
  if (template) {
    candidates.push(async () => {
      const { value, folder } = await loadTemplate(workspace, template);
      return workspace.connection(value.connection, folder);
    });
  }
  for (const candidate of candidates) {
    const found = await candidate().catch(() => undefined);
    if (found && isTargetOf(found, run)) return found;
  }
  return { url: connection.url, folder: connection.folder, embedded: false };
}
