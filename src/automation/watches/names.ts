// Which names a watch takes.
import { basename, dirname, join } from 'node:path/posix';
import picomatch from 'picomatch';
import { type FileFilter, isHidden } from '../../remote/file-store.js';

/** What programs call a file that they have not finished, and what they leave beside one. */
const TEMPORARY =
  /^~|~$|\.(?:tmp|temp|part|partial|filepart|crdownload|download|uploading|swp|lock)$|^(?:thumbs\.db|desktop\.ini)$/i;
const ASIDE = /^\.lading-([\da-f]{12})-(.+)$/s;
const MAX_DEPTH = 16;

/** The name under which a move checks a file for the last time. It says what the file should hold. */
export const deletionName = (name: string, sha256: string) =>
  join(dirname(name), `.lading-${sha256.slice(0, 12)}-${basename(name)}`);

/** For a name that `asideName` made: the file's own, and the start of the hash. */
export function parseDeletionName(name: string): { name: string; hash: string } | undefined {
  const [, hash, own] = ASIDE.exec(basename(name)) ?? [];
  return hash && own ? { name: join(dirname(name), own), hash } : undefined;
}

export function selectionOf(pattern: string | string[], withAsides: boolean): FileFilter {
  // A Mac writes an accent as a character of its own.
  const patterns = [pattern].flat().map((each) => each.normalize());
  const ignore = patterns.filter((each) => each.startsWith('!')).map((each) => each.slice(1));
  const given = patterns.filter((each) => !each.startsWith('!'));
  const taken = given.length > 0 ? given : ['*'];
  const fits = picomatch(taken, { nocase: true, ignore, windows: false });
  return {
    wanted(listed) {
      const name = (withAsides && parseDeletionName(listed)?.name) || listed;
      return !isHidden(name) && !TEMPORARY.test(basename(name)) && fits(name.normalize());
    },
    depth: Math.max(...taken.map((each) => (each.includes('**') ? MAX_DEPTH : each.split('/').length))),
  };
}
