// What a folder, an SFTP server and a bucket have in common.
import { LadingError } from '../core/errors.js';
import { type Input, MAX_BYTES } from '../sources/input/input.js';

/** How long a server may say nothing, in milliseconds. */
export const IDLE_TIMEOUT = 60_000;
export const CONNECT_TIMEOUT = 20_000;

export interface FileEntry {
  /** From the place, with `/` between folders. */
  name: string;
  size: number;
  /** By the place's own clock, in milliseconds. Whoever wrote the file may have set it. */
  modified: number;
  /** The last change of any kind, where the place knows more than `modified`. */
  touched: number;
  /** Differs once the file has changed. */
  version: string;
}

export interface FileFilter {
  wanted(name: string): boolean;
  /** How many levels can hold a wanted name: 1 is the place alone. */
  depth: number;
}

export interface FileStore {
  /** How messages name it. It has no secret in it. */
  readonly shown: string;
  /** Its versions follow the content. Elsewhere, two writes in one tick of the clock may share one. */
  readonly hasContentVersions: boolean;
  /** Its files' times come from a server's clock, which can be hours off. */
  readonly usesServerClock: boolean;
  /** It may be a mailbox server, which gives each file only once. */
  readonly mayHideAfterRead: boolean;
  /** Gives regular files only. A name or a subfolder that cannot be looked at is told to `onFault`, and left out. */
  list(selection: FileFilter, onFault: (fault: FileAccessError) => void): Promise<FileEntry[]>;
  find(name: string): Promise<FileEntry | undefined>;
  read(entry: FileEntry): Promise<Input>;
  /** Where the place can tell: the id of a process for each of these files that one has open for writing. */
  writersOf?(names: string[]): Promise<Map<string, number>>;
  /** Gives false where that is not possible or not allowed. */
  rename(name: string, to: string): Promise<boolean>;
  /** Deletes this version of the file, if it is still there. */
  remove(entry: FileEntry): Promise<void>;
  close(): void;
}

/** The trouble is with one file. The place itself works. */
export class FileAccessError extends LadingError {}

export function checkFileSize({ size, name }: FileEntry, { shown }: FileStore): void {
  if (size > MAX_BYTES)
    throw new FileAccessError(`${shown}/${name} is larger than the limit of ${MAX_BYTES / 2 ** 30} GiB. Split it`);
}

export const shouldDescend = ({ depth }: FileFilter, folder: string) =>
  folder.split('/').length < depth && !isHidden(folder);

/** Makes a handler of rejections, for a listing. */
export const skipInaccessible =
  (onFault: (fault: FileAccessError) => void) =>
  (error: unknown): never[] => {
    if (!(error instanceof FileAccessError)) throw error;
    onFault(error);
    return [];
  };

export const isHidden = (name: string) => /(?:^|\/)\./.test(name);
