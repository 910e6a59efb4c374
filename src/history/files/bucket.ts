// Keeps runs' folders in a bucket, so that any machine can take a run up. Without `storage`, nothing here does anything.
//
// An object is named by its file and its hash, and an index, written last, says which of them make up the folder.
// So a reader gets the whole of one push, wherever a writer was killed.
import { createHash, randomUUID } from 'node:crypto';
import { type BigIntStats, existsSync, statSync } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { Readable } from 'node:stream';
import type { Workspace } from '../../config/workspace.js';
import { LadingError } from '../../core/errors.js';
import { expandVariables, parseAddress, type RemoteAddress } from '../../remote/address.js';
import type { S3Folder } from '../../remote/s3.js';
import { RunFolder, STORED_FILE } from './run-folder.js';

const INDEX = 'index.json';
/** What is this machine's own, or still being written. */
const LOCAL = /^(?:synced\.json|[^/]*\.[\da-f-]{36}|[^/]*\.part)$/;
/** An index that names a path out of the folder is not followed. */
const isKept = (name: string) => !LOCAL.test(name) && !/(?:^|[\\/])\.{0,2}(?:[\\/]|$)/.test(name);

/** Each file's hash. */
type Index = Record<string, string>;
/** Each file as it was when this machine last sent or got it. */
type Synced = Record<string, { sha256: string; stamp: string }>;

const objectOf = (name: string, sha256: string) => `${name}.${sha256.slice(0, 16)}`;

const stampOf = ({ size, mtimeNs }: BigIntStats) => `${size} ${mtimeNs}`;

function storageOf(workspace: Workspace): RemoteAddress | undefined {
  const { storage } = workspace.settings.value;
  if (storage === undefined) return undefined;
  const url = expandVariables(storage, workspace, ['storage']);
  if (/^s3:/i.test(url)) return parseAddress(url, workspace.folder);
  const message = '"storage" must be an s3:// URL. Leave it out to keep files in .lading/';
  throw new LadingError([{ ...workspace.settings.locate(['storage']), message }]);
}

async function withBucket<T>(
  workspace: Workspace,
  runId: string,
  work: (bucket: S3Folder, folder: RunFolder) => Promise<T>,
): Promise<T | undefined> {
  const address = storageOf(workspace);
  if (!address) return undefined;
  const { S3Folder } = await import('../../remote/s3.js');
  const bucket = new S3Folder({ ...address, path: [address.path, 'runs', runId].filter(Boolean).join('/') });
  return work(bucket, RunFolder.of(workspace, runId)).finally(() => bucket.close());
}

const damaged = (bucket: S3Folder, name: string) =>
  new LadingError(
    `The stored copy ${bucket.shown}/${name} is missing or damaged. Restore it from a backup of the bucket`,
  );

async function indexIn(bucket: S3Folder): Promise<Index> {
  const chunks: Buffer[] = [];
  if (!(await bucket.get(INDEX, (chunk) => chunks.push(chunk)))) return {};
  try {
    const entries = Object.entries<string>(JSON.parse(Buffer.concat(chunks).toString()));
    return Object.fromEntries(entries.filter(([name]) => isKept(name)));
  } catch {
    throw damaged(bucket, INDEX);
  }
}

/** Gives the hash of what came, or nothing if the object is missing. */
async function download(bucket: S3Folder, object: string, file?: FileHandle): Promise<string | undefined> {
  const hash = createHash('sha256');
  const isThere = await bucket.get(object, (chunk) => {
    hash.update(chunk);
    return file?.writeFile(chunk);
  });
  return isThere ? hash.digest('hex') : undefined;
}

/** Sends a file as far as it is written now, unless the bucket has that. */
async function send(bucket: S3Folder, name: string, file: FileHandle, index: Index, last?: Synced[string]) {
  const found = await file.stat({ bigint: true });
  const [size, stamp] = [Number(found.size), stampOf(found)];
  if ((last?.stamp === stamp && index[name]) || !found.isFile()) return undefined;
  const bytes = () =>
    size === 0
      ? Readable.from([Buffer.alloc(0)])
      : file.createReadStream({ start: 0, end: size - 1, autoClose: false });
  const hash = createHash('sha256');
  for await (const chunk of bytes()) hash.update(chunk);
  const sha256 = hash.digest('hex');
  if (index[name] !== sha256) await bucket.put(objectOf(name, sha256), bytes());
  return { sha256, stamp };
}

/** Sends what this machine has added to a run's folder, or changed in it. */
export async function uploadFolder(workspace: Workspace, runId: string): Promise<void> {
  await withBucket(workspace, runId, async (bucket, folder) => {
    if (!existsSync(folder.path)) return;
    const index = await indexIn(bucket);
    const synced = (await folder.load<Synced>('synced')) ?? {};
    const changes: Index = {};
    const names = (await readdir(folder.path, { recursive: true }))
      .map((name) => name.replaceAll(sep, '/'))
      .filter(isKept);
    await forEachConcurrently(names, async (name) => {
      const file = await open(join(folder.path, name));
      const sent = await send(bucket, name, file, index, synced[name]).finally(() => file.close());
      if (!sent) return;
      synced[name] = sent;
      if (sent.sha256 !== index[name]) changes[name] = sent.sha256;
    });
    if (Object.keys(changes).length > 0) await bucket.put(INDEX, JSON.stringify({ ...index, ...changes }));
    await folder.save('synced', synced);
  });
}

export interface DownloadOptions {
  /** Whether the imported file itself comes too. Default: true. */
  withFile?: boolean;
  /** Drops this machine's unsent changes, which are of an attempt that another machine has replaced. */
  discardLocalChanges?: boolean;
}

/** Gets what other machines have sent of a run's folder. */
export async function downloadFolder(
  workspace: Workspace,
  runId: string,
  pulling: DownloadOptions = {},
): Promise<void> {
  const { withFile = true, discardLocalChanges: overrule = false } = pulling;
  await withBucket(workspace, runId, async (bucket, folder) => {
    const synced = (await folder.load<Synced>('synced')) ?? {};
    const isHere = (name: string, sha256: string) => {
      const found = statSync(join(folder.path, name), { bigint: true, throwIfNoEntry: false });
      return found && synced[name]?.sha256 === sha256 && (!overrule || synced[name].stamp === stampOf(found));
    };
    const wanted = Object.entries(await indexIn(bucket)).filter(
      ([name, sha256]) => (withFile || name !== STORED_FILE) && !isHere(name, sha256),
    );
    if (wanted.length === 0) return;
    await folder.create();
    await forEachConcurrently(wanted, async ([name, sha256]) => {
      const partial = join(folder.path, `${randomUUID()}.part`);
      const file = await open(partial, 'w', 0o600);
      try {
        const object = objectOf(name, sha256);
        if ((await download(bucket, object, file)) !== sha256) throw damaged(bucket, object);
        await file.sync();
        synced[name] = { sha256, stamp: stampOf(await file.stat({ bigint: true })) };
        await mkdir(dirname(join(folder.path, name)), { recursive: true, mode: 0o700 });
        await rename(partial, join(folder.path, name));
      } finally {
        await file.close();
        await rm(partial, { force: true });
      }
    });
    await folder.save('synced', synced);
  });
}

export async function eraseFromBucket(workspace: Workspace, runId: string): Promise<void> {
  await withBucket(workspace, runId, (bucket) => bucket.empty());
}

/** Reads a run's stored file back from where it is kept for good, and tells whether it has this hash. */
export async function verifyStoredFile(workspace: Workspace, runId: string, sha256: string): Promise<boolean> {
  const isInBucket = await withBucket(
    workspace,
    runId,
    async (bucket) =>
      (await indexIn(bucket))[STORED_FILE] === sha256 &&
      (await download(bucket, objectOf(STORED_FILE, sha256))) === sha256,
  );
  return isInBucket ?? (await RunFolder.of(workspace, runId).storedHash()) === sha256;
}

/** Sends the stored file again, though the index says that the bucket has it. */
export async function reuploadStoredFile(workspace: Workspace, runId: string): Promise<void> {
  await withBucket(workspace, runId, async (bucket, folder) => {
    const file = await open(folder.storedFile);
    await send(bucket, STORED_FILE, file, {}).finally(() => file.close());
  });
  await uploadFolder(workspace, runId);
}

/** Works on a few items at a time, and fails only once none is under way. */
async function forEachConcurrently<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const rest = items.values();
  const lanes = Array.from({ length: 8 }, async () => {
    for (const item of rest) await work(item);
  });
  for (const ending of await Promise.allSettled(lanes)) if (ending.status === 'rejected') throw ending.reason;
}
