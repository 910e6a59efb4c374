export interface Address {
  street: string;
  city: string;
  state: string;
  zip: string;
}

/** The coordinates are blank unless the status is `Match`, and keep the digits that the provider gave. */
export interface Location {
  latitude: string;
  longitude: string;
  status: 'Match' | 'No_Match' | 'Tie';
}

export const NO_MATCH: Location = { latitude: '', longitude: '', status: 'No_Match' };
export const TIE: Location = { latitude: '', longitude: '', status: 'Tie' };

export interface Provider {
  /** How many addresses are worth gathering for one call. */
  readonly batch: number;
  /** Everything that affects a result, apart from the address. It is part of the cache key. */
  readonly identity: string;
  /** The credit that the data's licence asks for. */
  readonly attribution?: string;
  /** Yields the locations of each request in turn, so that they can be cached before the next request. */
  search(addresses: Address[], signal?: AbortSignal): AsyncGenerator<[Address, Location][]>;
}

/** Returns undefined unless both are plain numbers in the valid range. */
export function toMatch(latitude: unknown, longitude: unknown): Location | undefined {
  const within = (text: unknown, max: number): text is string =>
    typeof text === 'string' && /^-?\d+(?:\.\d+)?$/.test(text) && Math.abs(Number(text)) <= max;
  return within(latitude, 90) && within(longitude, 180) ? { latitude, longitude, status: 'Match' } : undefined;
}
