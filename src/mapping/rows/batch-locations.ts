import { at } from '../../core/lists.js';
import type { Geocoder } from '../geocoding/geocoder.js';
import type { Address, Location } from '../geocoding/provider.js';

/**
 * The locations of the current batch's addresses. Mapping is synchronous, so it records the addresses that are not known
 * yet, and the batch is mapped again once they have been fetched.
 */
export class BatchLocations {
  #known = new Map<string, Location>();
  #pending = new Map<string, Address>();

  get pendingCount(): number {
    return this.#pending.size;
  }

  find(address: Address): Location | undefined {
    const key = JSON.stringify(address);
    const found = this.#known.get(key);
    if (!found) this.#pending.set(key, address);
    return found;
  }

  async fetch(geocoder: Geocoder, signal: AbortSignal | undefined): Promise<void> {
    const keys = [...this.#pending.keys()];
    const locations = await geocoder.locate([...this.#pending.values()], signal);
    for (const [i, key] of keys.entries()) this.#known.set(key, at(locations, i));
    this.#pending = new Map();
  }

  clear(): void {
    [this.#known, this.#pending] = [new Map(), new Map()];
  }
}
