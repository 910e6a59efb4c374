// Verifies an SSH server's host key.
import { createHash, createHmac } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { LadingError, messageOf } from '../core/errors.js';
import type { RemoteAddress } from './address.js';

export interface KnownHostKeys {
  /** Fingerprints. */
  accepted: string[];
  revoked: string[];
}

/** As `ssh-keygen -l` prints it. */
export const fingerprintOf = (key: Buffer) =>
  `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;

/**
 * Reads a file that a URL's setting names. The error does not quote the value, which may be the key itself, given by
 * mistake.
 */
export function readSettingFile(setting: string, path: string, { folder }: RemoteAddress): string {
  try {
    return readFileSync(resolve(folder, path.replace(/^~(?=\/)/, homedir())), 'utf8');
  } catch (error) {
    const cause = messageOf(error).replace(/,.*/s, '');
    throw new LadingError(
      'unreadable_setting_file',
      `Cannot read the file that "${setting}" names: ${cause}. Give its path from the workspace`,
    );
  }
}

function matchesHost(hosts: string, host: string): boolean {
  const [, salt, hash] = /^\|1\|(.+)\|(.+)$/.exec(hosts) ?? [];
  if (salt) return createHmac('sha1', Buffer.from(salt, 'base64')).update(host).digest('base64') === hash;
  const matching = hosts.split(',').filter((pattern) => {
    const source = pattern.replace(/^!/, '').replace(/\W/g, (char) => ({ '*': '.*', '?': '.' })[char] ?? `\\${char}`);
    return new RegExp(`^${source}$`, 'i').test(host);
  });
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

/** The URL's `hostKey`, or else the server's entries in OpenSSH's known_hosts files. */
export function knownHostKeys(address: RemoteAddress): KnownHostKeys {
  const { hostKey, knownHosts } = address.settings;
  if (hostKey) {
    const accepted = hostKey.split(',').map((each) => each.trim().replace(/=+$/, ''));
    if (accepted.every((each) => /^SHA256:[A-Za-z\d+/]{43}$/.test(each))) return { accepted, revoked: [] };
    throw new LadingError(
      'invalid_connection',
      '"hostKey" must be a fingerprint as ssh-keygen -l prints it, which starts with SHA256:',
    );
  }
  const files = knownHosts
    ? [knownHosts]
    : [join(homedir(), '.ssh', 'known_hosts'), '/etc/ssh/ssh_known_hosts'].filter(existsSync);
  const hostName = address.host.replace(/^\[|\]$/g, '').toLowerCase();
  const host = (address.port ?? 22) === 22 ? hostName : `[${hostName}]:${address.port}`;
  const keys: KnownHostKeys = { accepted: [], revoked: [] };
  for (const line of files.flatMap((file) => readSettingFile('knownHosts', file, address).split('\n'))) {
    const [, revoked, hosts, key = ''] = /^\s*(@revoked\s+)?([^\s#@]\S*)\s+\S+\s+(\S+)/.exec(line) ?? [];
    if (hosts && matchesHost(hosts, host))
      keys[revoked ? 'revoked' : 'accepted'].push(fingerprintOf(Buffer.from(key, 'base64')));
  }
  return keys;
}

export function hostKeyError({ accepted, revoked }: KnownHostKeys, offered: string, host: string): LadingError {
  if (revoked.includes(offered))
    return new LadingError(
      'host_key_untrusted',
      `The host key of ${host} is marked as revoked. Ask the server's owner for a new one`,
    );
  return new LadingError(
    'host_key_untrusted',
    accepted.length > 0
      ? `The host key of ${host} is ${offered}, which is not the one expected. Someone may be posing as the server. If its owner confirms the new key, change "hostKey" or known_hosts`
      : `The host key of ${host} is not known. If the server's owner confirms it, add hostKey=${offered} to the URL's settings, or the key to known_hosts`,
  );
}
