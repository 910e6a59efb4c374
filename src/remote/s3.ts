// The objects under a prefix, on S3 or a store that speaks its protocol.
import { basename } from 'node:path/posix';
import type { Readable } from 'node:stream';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectVersionsCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { ConfigurationError, LadingError, messageOf, TransientError } from '../core/errors.js';
import { Input } from '../sources/input/input.js';
import { displayAddress, type RemoteAddress } from './address.js';
import {
  CONNECT_TIMEOUT,
  checkFileSize,
  FileAccessError,
  type FileEntry,
  type FileFilter,
  type FileStore,
  IDLE_TIMEOUT,
} from './file-store.js';

const statusOf = (error: unknown) => (error instanceof S3ServiceException && error.$metadata.httpStatusCode) || 0;

function clientFor({ settings }: RemoteAddress): S3Client {
  const { env } = process;
  const { accessKeyId, secretAccessKey, sessionToken, profile } = settings;
  const endpoint = settings.endpoint ?? (env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || undefined);
  if (endpoint && !(/^https?:\/\/[^@]+$/i.test(endpoint) && URL.canParse(endpoint)))
    throw new LadingError(
      'The "endpoint" of an s3:// URL must be an http(s) URL with no user, such as https://s3.example.com',
    );
  if (!accessKeyId !== !secretAccessKey)
    throw new LadingError('An s3:// URL needs both "accessKeyId" and "secretAccessKey", or neither');
  // The SDK's notice about later versions of itself is nothing that a user of Lading can act on.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  return new S3Client({
    endpoint,
    forcePathStyle: endpoint !== undefined,
    region: settings.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1'),
    followRegionRedirects: true,
    // Some stores give the checksum of an upload's parts as that of the whole, and a sound object would never be read.
    responseChecksumValidation: 'WHEN_REQUIRED',
    profile,
    credentials: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
    requestHandler: { connectionTimeout: CONNECT_TIMEOUT, socketTimeout: IDLE_TIMEOUT },
  });
}

function entryOf(name: string, size = 0, date = new Date(0), tag = ''): FileEntry {
  // A listing has milliseconds where an object's own header has none, so the time is no part of the version.
  return { name, size, modified: date.getTime(), touched: date.getTime(), version: tag.replaceAll('"', '') };
}

export class S3Folder implements FileStore {
  readonly hasContentVersions = true;
  readonly usesServerClock = true;
  readonly mayHideAfterRead = false;
  readonly shown: string;
  readonly #client: S3Client;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #options: { abortSignal?: AbortSignal };

  constructor(address: RemoteAddress, signal?: AbortSignal) {
    this.shown = displayAddress(address);
    this.#client = clientFor(address);
    this.#bucket = address.host;
    this.#prefix = address.path && `${address.path}/`;
    this.#options = { abortSignal: signal };
  }

  async list({ wanted, depth }: FileFilter): Promise<FileEntry[]> {
    const request = { Bucket: this.#bucket, Prefix: this.#prefix, Delimiter: depth === 1 ? '/' : undefined };
    const entries: FileEntry[] = [];
    try {
      for await (const page of paginateListObjectsV2({ client: this.#client }, request, this.#options)) {
        for (const { Key = '', Size, LastModified, ETag } of page.Contents ?? []) {
          const name = Key.slice(this.#prefix.length);
          // Consoles make a folder as an empty object whose name ends in a slash.
          if (/[^/]$/.test(name) && wanted(name)) entries.push(entryOf(name, Size, LastModified, ETag));
        }
      }
    } catch (error) {
      throw this.#fault('list', '', error);
    }
    return entries;
  }

  async find(name: string): Promise<FileEntry | undefined> {
    try {
      const head = await this.#client.send(new HeadObjectCommand(this.#object(name)), this.#options);
      return entryOf(name, head.ContentLength, head.LastModified, head.ETag);
    } catch (error) {
      if (statusOf(error) === 404) return undefined;
      throw this.#fault('read', name, error);
    }
  }

  async read(entry: FileEntry): Promise<Input> {
    checkFileSize(entry, this);
    const { name, version } = entry;
    return Input.fromWriter(basename(name), async (write) => {
      if (!(await this.get(name, write, version))) throw new LadingError(`${this.shown}/${name} is gone. Try again`);
    });
  }

  /** Gives false if there is no such object. */
  async get(name: string, onChunk: (chunk: Buffer) => unknown, version?: string): Promise<boolean> {
    const request = new GetObjectCommand({ ...this.#object(name), IfMatch: version && `"${version}"` });
    let silence: NodeJS.Timeout | undefined;
    try {
      const { Body, ContentLength } = await this.#client.send(request, this.#options);
      const body = Body as Readable;
      silence = setTimeout(() => body.destroy(new Error('the server stopped sending')), IDLE_TIMEOUT);
      let size = 0;
      for await (const chunk of body) {
        size += chunk.length;
        await onChunk(chunk);
        silence.refresh();
      }
      if (size !== (ContentLength ?? size)) throw new Error('it ended before its stated size');
      return true;
    } catch (error) {
      if (error instanceof S3ServiceException && error.name === 'NoSuchKey') return false;
      throw this.#fault('read', name, error);
    } finally {
      clearTimeout(silence);
    }
  }

  /** A large body goes in parts. The object appears only once it is whole. */
  async put(name: string, body: Readable | string): Promise<void> {
    const { Upload } = await import('@aws-sdk/lib-storage');
    await new Upload({ client: this.#client, params: { ...this.#object(name), Body: body } })
      .done()
      .catch((error: unknown) => {
        throw this.#fault('write', name, error);
      });
  }

  async rename(): Promise<boolean> {
    return false;
  }

  async remove({ name, version }: FileEntry): Promise<void> {
    // Some stores ignore the condition, and others refuse it. For those, this look narrows the gap.
    if ((await this.find(name))?.version !== version) return;
    await this.#delete(name, { IfMatch: `"${version}"` })
      .catch((error: unknown) => (statusOf(error) === 501 ? this.#delete(name) : Promise.reject(error)))
      .catch((error: unknown) => {
        if (![404, 412].includes(statusOf(error))) throw this.#fault('delete', name, error);
      });
  }

  /** Deletes every object under the prefix, with its earlier versions where the store keeps them and lets them be listed. */
  async empty(): Promise<void> {
    try {
      for (const { name } of await this.list({ wanted: () => true, depth: Infinity })) await this.#delete(name);
      const request = new ListObjectVersionsCommand({ Bucket: this.#bucket, Prefix: this.#prefix });
      for (let isCut = true; isCut; ) {
        const page = await this.#client.send(request, this.#options).catch((error: unknown) => {
          if (![400, 403, 405, 501].includes(statusOf(error))) throw error;
        });
        for (const { Key = '', VersionId } of [...(page?.Versions ?? []), ...(page?.DeleteMarkers ?? [])])
          await this.#delete(Key.slice(this.#prefix.length), { VersionId });
        isCut = page?.IsTruncated ?? false;
      }
    } catch (error) {
      throw this.#fault('erase', '', error);
    }
  }

  close(): void {
    this.#client.destroy();
  }

  #object = (name: string) => ({ Bucket: this.#bucket, Key: this.#prefix + name });

  #delete(name: string, which: { IfMatch?: string; VersionId?: string } = {}): Promise<unknown> {
    return this.#client.send(new DeleteObjectCommand({ ...this.#object(name), ...which }), this.#options);
  }

  #fault(doing: string, name: string, error: unknown): LadingError {
    if (error instanceof LadingError) return error;
    const start = `Cannot ${doing} ${this.shown}${name && `/${name}`}:`;
    if (error instanceof Error && error.name === 'CredentialsProviderError')
      return new ConfigurationError(
        `${start} there are no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile`,
      );
    if (!(error instanceof S3ServiceException))
      return new TransientError(
        `${start} ${messageOf(error).replace(/\.$/, '')}. Check the endpoint, or try again later`,
      );
    // The server's own sentence is left out: some repeat the key that was sent.
    const status = statusOf(error);
    const answer = `${start} the server answered ${status}${/^Unknown|^\d/.test(error.name) ? '' : ` ${error.name}`}.`;
    if (status === 412) return new TransientError(`${start} it changed while it was being read. Try again`);
    if (status >= 500 || status === 429) return new TransientError(`${answer} Try again later`);
    const isOfFile = name && status === 403 && /^(?:AccessDenied|InvalidObjectState|Unknown|403)/.test(error.name);
    return new (isOfFile ? FileAccessError : ConfigurationError)(
      `${answer} Check the bucket, its region, the credentials and their rights`,
    );
  }
}
