import { createHash } from 'node:crypto';
import type { GeocodeSettings } from '../../config/schemas/geocode.js';
import { GeocodingCache } from './cache.js';
import { Census } from './census.js';
import { Nominatim } from './nominatim.js';
import { type Address, type Location, NO_MATCH, type Provider } from './provider.js';

/**
 * No real address is longer. A longer value, such as a note in the wrong column, could make the server refuse the
 * request.
 */
const MAX_CHARACTERS = 1000;

/** Finds the coordinates of addresses, and asks the provider only for those that are not cached. */
export class Geocoder {
  /** How many addresses to gather for each call of `locate`. Any number works. */
  readonly batch: number;
  /** The credit to show with the results, if the provider's licence asks for one. */
  readonly attribution: string | undefined;
  readonly #provider: Provider;
  readonly #cache: GeocodingCache;

  private constructor(provider: Provider, cache: GeocodingCache) {
    this.batch = provider.batch;
    this.attribution = provider.attribution;
    this.#provider = provider;
    this.#cache = cache;
  }

  static async open(settings: GeocodeSettings, cacheFolder: string): Promise<Geocoder> {
    const cache = await GeocodingCache.open(cacheFolder);
    try {
      return new Geocoder(
        settings.provider === 'census' ? new Census(settings) : new Nominatim(settings, cache),
        cache,
      );
    } catch (error) {
      cache.close();
      throw error;
    }
  }

  /** Returns a location for each address, in the same order. */
  async locate(addresses: Address[], signal?: AbortSignal): Promise<Location[]> {
    signal?.throwIfAborted();
    const distinct = new Map<string, Address>();
    const hashes = addresses.map(normalized).map((address) => {
      if (address.street === '' || Object.values(address).join('').length > MAX_CHARACTERS) return undefined;
      const hash = this.#hash(address);
      if (!distinct.has(hash)) distinct.set(hash, address);
      return hash;
    });
    const known = this.#cache.read([...distinct.keys()]);
    const unknown = [...distinct].flatMap(([hash, address]) => (known.has(hash) ? [] : [address]));
    for await (const answers of this.#provider.search(unknown, signal)) {
      const found = answers.map(([address, location]): [string, Location] => [this.#hash(address), location]);
      this.#cache.save(found);
      for (const [hash, location] of found) known.set(hash, location);
    }
    return hashes.map((hash) => {
      const location = hash === undefined ? NO_MATCH : known.get(hash);
      if (!location) throw new Error('The geocoder left an address unanswered');
      return { ...location };
    });
  }

  async close(): Promise<void> {
    this.#cache.close();
  }

  #hash({ street, city, state, zip }: Address): string {
    const address = JSON.stringify([street, city, state, zip]).toLowerCase();
    return createHash('sha256').update(this.#provider.identity).update(address).digest('base64url');
  }
}

/** Line ends and runs of spaces become one space: they mean nothing in an address, and could split a record. */
function normalized({ street, city, state, zip }: Address): Address {
  const clean = (text: string) =>
    text
      .normalize()
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim();
  return { street: clean(street), city: clean(city), state: clean(state), zip: clean(zip) };
}
