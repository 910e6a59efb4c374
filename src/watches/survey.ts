// Lists a place, and works out which files have a claim to be taken, and in what order.
import type { Entry, FileFault, Place } from '../remote/place.js';
import { asideOf } from './names.js';
import type { WatchState } from './state.js';
import type { Watch } from './watch.js';

/** A file's own time may be wrong, so it is believed only of a file that was also seen to stay as it is for this long. */
const MAX_OBSERVATION = 60_000;
/** The coarsest clock of a file system. A second write within one tick can leave size and time as they were. */
const TICK = 2000;

export interface Candidate {
  entry: Entry;
  /** Milliseconds until it has settled. */
  wait: number;
  /** By its own time it has settled, and all that is lacking is to have seen that. */
  looksSettled: boolean;
  /** From this time on this machine's clock, what is read of it is all that this version will ever hold. */
  sureFrom: number;
}

const byName = new Intl.Collator('en', { numeric: true }).compare;

/** What a move left half done comes first: it is older than whatever has its name now. */
function oldestFirst({ entry: a }: Candidate, { entry: b }: Candidate): number {
  return Number(!asideOf(a.name)) - Number(!asideOf(b.name)) || a.modified - b.modified || byName(a.name, b.name);
}

export async function survey(
  watch: Watch,
  place: Place,
  state: WatchState,
  onFault: (fault: FileFault) => void,
): Promise<Candidate[]> {
  const { settle, moves, selection } = watch;
  // A long listing proves no more than that a file was so at its start, and no less than that it was so by its end.
  const start = await state.now();
  const entries = await place.list(selection, onFault);
  const end = await state.now();
  const offset = Date.now() - end;
  const known = await state.known(entries.map(({ name }) => name));
  const fresh = new Set(entries.filter(({ name, version }) => known.get(name)?.seen !== version));
  await state.saw([...fresh], end);

  return entries
    .filter(({ name, version }) => moves || known.get(name)?.taken !== version)
    .map((entry): Candidate => {
      const since = fresh.has(entry) ? end : (known.get(entry.name)?.since ?? end);
      const observed = Math.max(start - since, 0);
      const needed = start - entry.touched >= settle ? Math.min(settle, MAX_OBSERVATION) : settle;
      // An object appears whole, and its time is the store's own.
      const wait = place.isExact ? Math.min(settle - observed, entry.touched + settle - start) : needed - observed;
      return {
        entry,
        wait: settle === 0 ? 0 : Math.max(wait, 0),
        looksSettled: start - entry.modified >= settle && wait <= MAX_OBSERVATION,
        sureFrom: place.isExact ? 0 : since + TICK + offset,
      };
    })
    .sort(oldestFirst);
}
