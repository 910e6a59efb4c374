// Files on SFTP servers and in buckets. Their libraries load on first use.
import { basename, dirname } from 'node:path/posix';
import type { Workspace } from '../config/workspace.js';
import { LadingError, TransientError } from '../core/errors.js';
import type { Input } from '../sources/input/input.js';
import { displayAddress, expandVariables, parseAddress, type RemoteAddress } from './address.js';
import type { FileStore } from './file-store.js';
import { readSnapshot } from './snapshot.js';

export { isRemote } from './address.js';

export async function openRemote(address: RemoteAddress, signal?: AbortSignal): Promise<FileStore> {
  if (address.scheme === 's3') return new (await import('./s3.js')).S3Folder(address, signal);
  return (await import('./sftp.js')).SftpFolder.open(address, signal);
}

/** Parses and validates a file's URL, without contacting the server. */
export function checkRemote(url: string, workspace: Workspace): RemoteAddress {
  const address = parseAddress(expandVariables(url, workspace), workspace.folder);
  if (!address.path)
    throw new LadingError('invalid_connection', `${displayAddress(address)} names no file. Add the file's path`);
  return address;
}

/**
 * Downloads one file. The URL can refer to environment variables and local key files, so it must come from the
 * workspace, and never from a request or a row.
 */
export async function fetchRemote(url: string, workspace: Workspace, signal?: AbortSignal): Promise<Input> {
  const address = checkRemote(url, workspace);
  const name = basename(address.path);
  const shown = displayAddress(address);
  const store = await openRemote({ ...address, path: address.path.includes('/') ? dirname(address.path) : '' }, signal);
  try {
    const entry = await store.find(name);
    if (!entry) throw new LadingError('file_not_found', `There is no file ${shown}. Check the path`);
    const snapshot = await readSnapshot(store, entry);
    if (!snapshot)
      throw new TransientError(
        'file_changed',
        `${shown} changed while it was being read. Try again once it is complete`,
      );
    return snapshot.input;
  } finally {
    store.close();
  }
}
