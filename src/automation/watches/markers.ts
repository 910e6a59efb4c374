// A sender marks NAME as complete by writing a file NAME.done beside it.
import type { FileEntry, FileFilter } from '../../remote/file-store.js';
import type { FileRecord } from './state.js';

/** For a name that could be a marker's: the name of the file that it would mark. */
export const markedBy = (name: string) => /^(.+)\.done$/is.exec(name)?.[1];

/** Extends a filter to the markers of its files, which its pattern need not match. */
export const withMarkers = ({ wanted, depth }: FileFilter): FileFilter => ({
  wanted: (name) => wanted(name) || wanted(markedBy(name) ?? name),
  depth,
});

/**
 * Splits a listing into data files, and markers by the name that they mark. Some senders rename the data itself to
 * NAME.done, so such a file is data if the pattern matches it, it is not empty, and the watch has never seen a NAME.
 */
export function splitMarkers(entries: FileEntry[], { wanted }: FileFilter, known: Map<string, FileRecord>) {
  const listed = new Set(entries.map(({ name }) => name));
  const files: FileEntry[] = [];
  const markers = new Map<string, FileEntry>();
  for (const entry of entries) {
    const marked = markedBy(entry.name);
    if (marked && wanted(marked) && (entry.size === 0 || listed.has(marked) || known.has(marked)))
      markers.set(marked, entry);
    else if (wanted(entry.name)) files.push(entry);
  }
  return { files, markers };
}
