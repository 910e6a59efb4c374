// Lists a place, and works out which files have a claim to be taken, and in what order.
import type { FileAccessError, FileEntry, FileStore } from '../../remote/file-store.js';
import { markedBy, splitMarkers, withMarkers } from './markers.js';
import { parseDeletionName } from './names.js';
import type { WatchState } from './state.js';
import type { Watch } from './watch.js';

/** A file's own time may be wrong, so it is believed only of a file that was also seen to stay as it is for this long. */
const MAX_OBSERVATION = 60_000;
/** The coarsest clock of a file system. A second write within one tick can leave size and time as they were. */
const TICK = 2000;
/** A file that stays open or gets no marker may never be finished, so newer files wait only this long for it. */
const MAX_HOLD_BACK = 600_000;

interface Delay {
  /** Milliseconds until it has settled. */
  wait: number;
  /** By its own time it has settled, and all that is lacking is to have seen that. */
  looksSettled: boolean;
  /** Why it waits for more than `settle`, as a sentence for the user. */
  reason?: string;
}

export interface Candidate extends Delay {
  entry: FileEntry;
  /** The marker beside it, even one that is left from an earlier file of its name. */
  marker?: FileEntry;
  /** What applies if the file ends in the middle of a line. It is missing where the file is known to be complete. */
  ifUnended?: Delay;
  /** Milliseconds for which it was seen to stay as it is. */
  observed: number;
  /** From this time on this machine's clock, what is read of it is all that this version will ever hold. */
  sureFrom: number;
}

const READY: Delay = { wait: 0, looksSettled: true };
const blocked = (reason: string): Delay => ({ wait: Infinity, looksSettled: false, reason });

const byName = new Intl.Collator('en', { numeric: true }).compare;

/** What a move left half done comes first: it is older than whatever has its name now. */
function oldestFirst({ entry: a }: Candidate, { entry: b }: Candidate): number {
  return (
    Number(!parseDeletionName(a.name)) - Number(!parseDeletionName(b.name)) ||
    a.modified - b.modified ||
    byName(a.name, b.name)
  );
}

const isAbandoned = ({ wait, observed }: Candidate) => wait === Infinity && observed >= MAX_HOLD_BACK;

function settleDelay({ settle }: Watch, place: FileStore, entry: FileEntry, now: number, observed: number): Delay {
  const needed = now - entry.touched >= settle ? Math.min(settle, MAX_OBSERVATION) : settle;
  // An object appears whole, and its time is the store's own.
  const wait = place.hasContentVersions ? Math.min(settle - observed, entry.touched + settle - now) : needed - observed;
  return {
    wait: settle === 0 ? 0 : Math.max(wait, 0),
    looksSettled: now - entry.modified >= settle && wait <= MAX_OBSERVATION,
  };
}

function unendedDelay(
  { unterminatedSettle: quiet }: Watch,
  place: FileStore,
  entry: FileEntry,
  now: number,
  observed: number,
): Delay {
  const age = now - entry.modified;
  const needed = age >= quiet ? Math.min(quiet, MAX_OBSERVATION) : quiet;
  const wait = place.usesServerClock ? needed - observed : quiet - Math.max(age, observed);
  return {
    wait: Math.max(wait, 0),
    looksSettled: age >= quiet,
    reason: `${entry.name} has no line end after its last line, so its sender may not have finished. It is taken once it has not changed for ${Math.ceil(quiet / 1000)}s, or when ${entry.name}.done appears`,
  };
}

/** Gives the candidates in their order, and the names of all files that are there. */
export async function scan(
  watch: Watch,
  place: FileStore,
  state: WatchState,
  onFault: (fault: FileAccessError) => void,
): Promise<{ candidates: Candidate[]; names: Set<string> }> {
  const { moves, selection } = watch;
  // A long listing proves no more than that a file was so at its start, and no less than that it was so by its end.
  const start = await state.now();
  const entries = await place.list(withMarkers(selection), onFault);
  const end = await state.now();
  const offset = Date.now() - end;
  const known = await state.files(entries.flatMap(({ name }) => [name, markedBy(name) ?? []].flat()));
  const { files, markers } = splitMarkers(entries, selection, known);
  const fresh = new Set(files.filter(({ name, version }) => known.get(name)?.seen !== version));
  await state.markSeen([...fresh], end);

  const candidateOf = (entry: FileEntry): Candidate => {
    const { name } = entry;
    const since = fresh.has(entry) ? end : (known.get(name)?.since ?? end);
    const observed = Math.max(start - since, 0);
    const marker = markers.get(parseDeletionName(name)?.name ?? name);
    const facts = { entry, marker, observed, sureFrom: place.hasContentVersions ? 0 : since + TICK + offset };
    // A marker that is older than its file belongs to an earlier file of that name.
    if (marker && marker.touched >= entry.modified) return { ...facts, ...READY };
    if (watch.settings.requireMarker && !parseDeletionName(name))
      return { ...facts, ...blocked(`${name} waits for ${marker ? 'a newer' : 'its'} marker file, ${name}.done`) };
    const delay = settleDelay(watch, place, entry, start, observed);
    if (place.hasContentVersions || watch.settle === 0) return { ...facts, ...delay };
    const ifUnended = unendedDelay(watch, place, entry, start, observed);
    const isUnended = known.get(name)?.unended === entry.version;
    return { ...facts, ifUnended, ...(isUnended && ifUnended.wait > delay.wait ? ifUnended : delay) };
  };
  const candidates = files.filter(({ name, version }) => moves || known.get(name)?.taken !== version).map(candidateOf);

  const ready = candidates.filter(({ wait }) => wait === 0);
  const writers = await place.writersOf?.(ready.map(({ entry }) => entry.name));
  for (const candidate of ready) {
    const { name } = candidate.entry;
    const pid = writers?.get(name);
    if (pid) Object.assign(candidate, blocked(`${name} is taken once process ${pid}, which is writing it, closes it`));
  }
  candidates.sort((a, b) => Number(isAbandoned(a)) - Number(isAbandoned(b)) || oldestFirst(a, b));
  return { candidates, names: new Set(files.map(({ name }) => name)) };
}
