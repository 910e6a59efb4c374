// What a server's URL asks of TLS. Whenever TLS is used, the server's certificate and name are verified.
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

/** `fallback` is the mode for a URL that names none. Paths start at `folder`. */
export function tlsOf({ searchParams }: URL, folder: string, fallback?: string): Tls {
  const first = (names: string[]) => names.map((name) => searchParams.get(name)).find(Boolean) ?? undefined;
  const read = (path: string | undefined) => {
    try {
      return path === undefined || path === 'system' ? undefined : readFileSync(resolve(folder, path));
    } catch (error) {
      throw new ConfigurationError(
        `Cannot read a certificate or key that the URL names: ${messageOf(error)}. Check its path`,
      );
    }
  };
  const word = first(SWITCHES) ?? (fallback || undefined);
  const isImplied = first([...AUTHORITIES, 'sslcert', 'sslaccept']) !== undefined;
  const mode = word === undefined ? (isImplied ? 'require' : 'allow') : modeOf(word);
  if (mode === 'disable') return { mode, files: {} };
  const [ca, cert, key] = [AUTHORITIES, ['sslcert'], ['sslkey']].map((names) => read(first(names)));
  // A client certificate needs a key. With none, `sslcert` is the authority, as Prisma writes it.
  return { mode, files: key ? { ca, cert, key } : { ca: ca ?? cert } };
}

/** How a driver connects, and how it recognises the server's answers about TLS. */
export interface TlsAttempts<Connection> {
  open(withTls: boolean): Promise<Connection>;
  isTlsMissing(error: unknown): boolean;
  mayNeedTls(error: unknown): boolean;
}

/** A certificate that cannot be verified is an error in every mode, and never a reason to go on without TLS. */
export async function negotiateTls<Connection>(mode: TlsMode, attempts: TlsAttempts<Connection>): Promise<Connection> {
  try {
    return await attempts.open(mode === 'prefer' || mode === 'require');
  } catch (error) {
    if (mode === 'prefer' && attempts.isTlsMissing(error)) return attempts.open(false);
    if (mode !== 'allow' || !attempts.mayNeedTls(error)) throw error;
    return attempts.open(true).catch((second: unknown) => {
      if (attempts.isTlsMissing(second) || !(second instanceof Error)) throw error;
      // The first refusal may have had another cause, such as a wrong password, so both are told.
      if (second.message !== messageOf(error)) second.message = `${messageOf(error)}. With TLS: ${second.message}`;
      throw second;
    });
  }
}
