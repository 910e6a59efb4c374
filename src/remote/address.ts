// Parses sftp:// and s3:// URLs. No message quotes a URL, since any part of a mistyped one may be a password.
import { unescape as percentDecode } from 'node:querystring';
import type { Workspace } from '../config/workspace.js';
import { LadingError } from '../core/errors.js';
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
  /** The folder that the paths of key files are relative to. */
  folder: string;
}

export const isRemote = (text: string) => /^(?:sftp|s3):/i.test(text);

/**
 * `path` is the setting's place in lading.yaml. Without one, the error gets no location, so that the caller can add
 * its own.
 */
function expandVariable(variable: string, workspace: Workspace, path: string[] | undefined): string {
  try {
    return workspace.expand(variable, path ?? []);
  } catch (error) {
    if (path || !(error instanceof LadingError)) throw error;
    throw new LadingError(error.issues.map(({ file: _file, line: _line, ...issue }) => issue));
  }
}

/** Expands each `${X}`. A value in the query is percent-encoded, so that a secret needs no escapes. */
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
      'invalid_connection',
      'The URL is malformed. Write sftp://user@host/folder or s3://bucket/prefix, and in a password or a name write @ as %40, # as %23, / as %2F and ? as %3F',
    );
  const settings: RemoteAddress['settings'] = password ? { password: percentDecode(password) } : {};
  for (const pair of query.split('&').filter(Boolean)) {
    const [, given = '', value = ''] = /^(\w+)=(.*)$/s.exec(pair) ?? [];
    const name = SETTINGS[scheme].find((each) => each === given);
    if (!name)
      throw new LadingError(
        'invalid_connection',
        `The ${scheme}:// URL has a setting that is not one of ${SETTINGS[scheme].join(', ')}.${suggestion(given, [...SETTINGS[scheme]])}`,
      );
    if (value) settings[name] = percentDecode(value);
  }
  return {
    scheme,
    user: user && percentDecode(user),
    host,
    port: port ? Number(port) : undefined,
    path: percentDecode(path).replace(/^\/|\/+$/g, ''),
    settings,
    folder,
  };
}

export function displayAddress({ scheme, user, host, port, path }: RemoteAddress): string {
  return `${scheme}://${user ? `${user}@` : ''}${host}${port ? `:${port}` : ''}${path && `/${path}`}`;
}
