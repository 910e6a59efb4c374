// Reads sftp:// and s3:// URLs. No message repeats one, since any part of a mistyped URL may be a password.
import { unescape as decoded } from 'node:querystring';
import type { Workspace } from '../config/workspace.js';
import { LadingError, messageOf } from '../core/errors.js';
import { suggestion } from '../core/names.js';

const SETTINGS = {
  sftp: ['password', 'key', 'passphrase', 'hostKey', 'knownHosts'],
  s3: ['endpoint', 'region', 'profile', 'accessKeyId', 'secretAccessKey', 'sessionToken'],
} as const;

// The URL class would resolve `..` in a key, and read a fingerprint's `+` as a space.
const PARTS =
  /^(sftp|s3):\/\/(?:([^:/?#]*)(?::([^/?#]*))?@)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?(\/[^?#@]*)?(?:\?([^#@]*))?$/i;

export interface RemoteAddress {
  scheme: keyof typeof SETTINGS;
  user?: string;
  /** The server, or the bucket. */
  host: string;
  port?: number;
  /** With no slash at either end. */
  path: string;
  settings: Partial<Record<(typeof SETTINGS)[keyof typeof SETTINGS][number], string>>;
  /** Where the paths of key files start. */
  folder: string;
}

export const isRemote = (text: string) => /^(?:sftp|s3):/i.test(text);

/** With no `path` in lading.yaml, a fault is left for the caller to place. */
function expandVariable(variable: string, workspace: Workspace, path: string[] | undefined): string {
  try {
    return workspace.expand(variable, path ?? []);
  } catch (error) {
    throw path ? error : new LadingError(messageOf(error));
  }
}

/** Fills in each `${X}`. After the `?`, its value is taken as it is, so that a secret needs no escapes. */
export function expandVariables(text: string, workspace: Workspace, path?: string[]): string {
  const query = text.indexOf('?');
  return text.replace(/\$\{\w+\}/g, (variable, at: number) => {
    const value = expandVariable(variable, workspace, path);
    return query >= 0 && text[at - 1] === '=' && at > query ? encodeURIComponent(value) : value;
  });
}

export function parseAddress(url: string, folder: string): RemoteAddress {
  const [, kind, user, password, host, port, path = '', query = ''] = PARTS.exec(url) ?? [];
  const scheme = kind?.toLowerCase() === 's3' ? 's3' : 'sftp';
  if (!host || Number(port) > 65_535 || (scheme === 's3' && (user ?? port) !== undefined))
    throw new LadingError(
      'The URL is malformed. Write sftp://user@host/folder or s3://bucket/prefix, and in a password or a name write @ as %40, # as %23, / as %2F and ? as %3F',
    );
  const settings: RemoteAddress['settings'] = password ? { password: decoded(password) } : {};
  for (const pair of query.split('&').filter(Boolean)) {
    const [, given = '', value = ''] = /^(\w+)=(.*)$/s.exec(pair) ?? [];
    const name = SETTINGS[scheme].find((each) => each === given);
    if (!name)
      throw new LadingError(
        `The ${scheme}:// URL has a setting that is not one of ${SETTINGS[scheme].join(', ')}.${suggestion(given, [...SETTINGS[scheme]])}`,
      );
    if (value) settings[name] = decoded(value);
  }
  return {
    scheme,
    user: user && decoded(user),
    host,
    port: port ? Number(port) : undefined,
    path: decoded(path).replace(/^\/|\/+$/g, ''),
    settings,
    folder,
  };
}

export function displayAddress({ scheme, user, host, port, path }: RemoteAddress): string {
  return `${scheme}://${user ? `${user}@` : ''}${host}${port ? `:${port}` : ''}${path && `/${path}`}`;
}
