import { at } from '../../core/lists.js';
import type { Geocoder } from '../geocoding/geocoder.js';
import type { Address, Location } from '../geocoding/provider.js';

/** The locations of the addresses in hand. Mapping never waits, so it notes what it lacks, and is run again once that is fetched. */
export class BatchLocations {
  #known = new Map<string, Location>();
  #wanted = new Map<string, Address>();

  get pendingCount(): number {
    return this.#wanted.size;
  }

  find(address: Address): Location | undefined {
    const key = JSON.stringify(address);
    const found = this.#known.get(key);
    if (!found) this.#wanted.set(key, address);
    return found;
  }

  async fetch(geocoder: Geocoder, signal: AbortSignal | undefined): Promise<void> {
    const keys = [...this.#wanted.keys()];
    const locations = await geocoder.locate([...this.#wanted.values()], signal);
    for (const [i, key] of keys.entries()) this.#known.set(key, at(locations, i));
    this.#wanted = new Map();
  }

  clear(): void {
    [this.#known, this.#wanted] = [new Map(), new Map()];
  }
}
