// The TLS settings in a server's URL. Whenever TLS is used, the server's certificate and name are verified.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { ConfigurationError, messageOf } from '../../../core/errors.js';

/** `allow` uses TLS if the server demands it, and `prefer` if the server offers it. */
export type TlsMode = 'disable' | 'allow' | 'prefer' | 'require';

export interface TlsFiles {
  ca?: Buffer;
  cert?: Buffer;
  key?: Buffer;
}

export interface Tls {
  mode: TlsMode;
  files: TlsFiles;
}

const SWITCHES = ['sslmode', 'ssl-mode', 'ssl_mode', 'ssl'];
const AUTHORITIES = ['sslrootcert', 'sslca', 'ssl-ca', 'ssl_ca'];
export const TLS_PARAMETERS = [...SWITCHES, ...AUTHORITIES, 'sslcert', 'sslkey', 'sslaccept'];

function modeOf(word: string): TlsMode {
  if (/^(?:disabled?|false|0)$/i.test(word)) return 'disable';
  if (/^allow$/i.test(word)) return 'allow';
  return /^prefer(?:red)?$/i.test(word) ? 'prefer' : 'require';
}

/** `fallback` is the mode for a URL that names none. Paths are relative to `folder`. */
export function tlsOf({ searchParams }: URL, folder: string, fallback?: string): Tls {
  const first = (names: string[]) => names.map((name) => searchParams.get(name)).find(Boolean) ?? undefined;
  const read = (path: string | undefined) => {
    try {
      return path === undefined || path === 'system' ? undefined : readFileSync(resolve(folder, path));
    } catch (error) {
      throw new ConfigurationError(
        'unreadable_setting_file',
        `Cannot read a certificate or key that the URL names: ${messageOf(error)}. Check its path`,
      );
    }
  };
  const word = first(SWITCHES) ?? (fallback || undefined);
  const isImplied = first([...AUTHORITIES, 'sslcert', 'sslaccept']) !== undefined;
  const mode = word === undefined ? (isImplied ? 'require' : 'allow') : modeOf(word);
  if (mode === 'disable') return { mode, files: {} };
  const [ca, cert, key] = [AUTHORITIES, ['sslcert'], ['sslkey']].map((names) => read(first(names)));
  // A client certificate needs a key. Without one, `sslcert` is the certificate authority, as in Prisma's URLs.
  return { mode, files: key ? { ca, cert, key } : { ca: ca ?? cert } };
}

/** How a driver connects, and how it recognises the server's errors about TLS. */
export interface TlsAttempts<Connection> {
  open(withTls: boolean): Promise<Connection>;
  isTlsMissing(error: unknown): boolean;
  mayNeedTls(error: unknown): boolean;
}

/**
 * A certificate that cannot be verified is an error in every mode. It never causes a fallback to a plain connection.
 */
export async function negotiateTls<Connection>(mode: TlsMode, attempts: TlsAttempts<Connection>): Promise<Connection> {
  try {
    return await attempts.open(mode === 'prefer' || mode === 'require');
  } catch (error) {
    if (mode === 'prefer' && attempts.isTlsMissing(error)) return attempts.open(false);
    if (mode !== 'allow' || !attempts.mayNeedTls(error)) throw error;
    return attempts.open(true).catch((second: unknown) => {
      if (attempts.isTlsMissing(second) || !(second instanceof Error)) throw error;
      // The first error may have another cause, such as a wrong password, so report both.
      if (second.message !== messageOf(error)) second.message = `${messageOf(error)}. With TLS: ${second.message}`;
      throw second;
    });
  }
}
