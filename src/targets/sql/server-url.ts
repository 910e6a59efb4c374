import { codeOf, messageOf, Stop, TransientError } from '../../problems.js';

export const CONNECT_TIMEOUT = 15_000;

export function serverUrl(url: string): URL {
  try {
    const parsed = new URL(url);
    for (const part of [parsed.username, parsed.password, parsed.pathname]) decodeURIComponent(part);
    if (parsed.hash === '' && !parsed.pathname.includes('@')) return parsed;
  } catch {
    // The parser's own message would repeat the URL, and the password in it.
  }
  throw new Stop(
    'The connection is not a URL like postgres://user:password@host:5432/database. ' +
      'In a password, write @ as %40, # as %23, / as %2F, ? as %3F and % as %25',
  );
}

export function cannotConnect(product: string, url: URL, error: unknown): Stop {
  const user = url.username && `${decodeURIComponent(url.username)}@`;
  const cause = messageOf(error);
  let remedy = url.password
    ? 'Check the user, the password and the name of the database'
    : 'If it needs a password, give the whole URL in lading.yaml or with --to';
  if (
    /^E(?:CONN|NOTFOUND|AI_|TIMEDOUT|HOST|NET|NOENT)/.test(codeOf(error)) ||
    /timeout|terminated|closed/i.test(cause)
  ) {
    remedy = 'Check the host and the port, and that the server is running';
  }
  if (/certificate|SSL|secure/i.test(cause)) {
    remedy = "Check the URL's sslmode, and give the certificate of a private authority as sslrootcert=FILE";
  }
  return new TransientError(`Cannot connect to ${product} as ${user}${url.host}${url.pathname}: ${cause}. ${remedy}`);
}
