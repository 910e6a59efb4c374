import { setTimeout as sleep } from 'node:timers/promises';
import {
  type GeocodeSettings,
  isPublicNominatim,
  PUBLIC_NOMINATIM_MAX_PER_MINUTE,
} from '../../config/schemas/geocode.js';
import { LadingError } from '../../core/errors.js';
import { type Address, type Location, NO_MATCH, type Provider, TIE, toMatch } from './provider.js';
import { GeocodingServer } from './server.js';

const DAY_MS = 86_400_000;
const PUBLIC_RECURRING_PER_MINUTE = 4;
/** Lower ranks are streets, towns and regions. Nominatim uses them as fallbacks, but their centre is not the address. */
const HOUSE_RANK = 28;
/** A building, its entrance and the shop in it are listed apart, but are one place. */
const SAME_PLACE_METRES = 250;
const METRES_PER_DEGREE = 111_200;

/** Keeps the time of the last request to a host, for all the processes of a workspace. */
export interface RateLimiter {
  /** Records a request and returns 0, or returns the milliseconds to wait before calling this again. */
  reserve(host: string, gapMs: number): number;
}

/**
 * The minimum time between requests. Templates run repeatedly, so the public server's rate for recurring use is the
 * default.
 */
export function gapMs({ url = '', perMinute }: GeocodeSettings, runningMs: number): number {
  if (!isPublicNominatim(url)) return 60_000 / (perMinute ?? 60);
  const max = runningMs < DAY_MS ? PUBLIC_NOMINATIM_MAX_PER_MINUTE : PUBLIC_RECURRING_PER_MINUTE;
  return 60_000 / Math.min(perMinute ?? PUBLIC_RECURRING_PER_MINUTE, max);
}

/** Nominatim's structured search, one address at a time. */
export class Nominatim implements Provider {
  readonly batch = 50;
  readonly attribution = 'Coordinates © OpenStreetMap contributors, ODbL 1.0: https://www.openstreetmap.org/copyright';
  readonly identity: string;
  readonly #server: GeocodingServer;
  readonly #waitForRateLimit: (signal?: AbortSignal) => Promise<void>;
  readonly #fixed: Record<string, string | undefined>;

  constructor(settings: GeocodeSettings, limiter: RateLimiter) {
    if (!settings.url)
      throw new LadingError(
        'invalid_setting',
        'geocode.url is required for nominatim. Name a server that you run or may use',
      );
    const url = new URL(settings.url);
    const path = url.pathname.replace(/\/+$/, '');
    url.pathname = /\/search(?:\.php)?$/.test(path) ? path : `${path}/search`;
    const countrycodes = settings.countries?.join(',').toLowerCase();
    const opened = Date.now();
    this.identity = JSON.stringify(['nominatim', url, countrycodes]);
    this.#server = new GeocodingServer(url);
    this.#fixed = { format: 'jsonv2', limit: '5', countrycodes, email: settings.email };
    this.#waitForRateLimit = async (signal) => {
      // Adds 5%, because requests do not all take the same time to arrive.
      const reserve = () => limiter.reserve(url.host, gapMs(settings, Date.now() - opened) * 1.05);
      for (let wait = reserve(); wait > 0; wait = reserve()) await sleep(wait, undefined, { signal });
    };
  }

  async *search(addresses: Address[], signal?: AbortSignal): AsyncGenerator<[Address, Location][]> {
    for (const address of addresses) {
      const { zip: postalcode, ...rest } = address;
      const given = Object.entries({ ...rest, postalcode, ...this.#fixed });
      const query = Object.fromEntries(given.flatMap(([name, value]) => (value ? [[name, value]] : [])));
      const reply = await this.#server.request({
        query,
        timeoutMs: 60_000,
        beforeAttempt: () => this.#waitForRateLimit(signal),
        signal,
      });
      yield [[address, this.#choose(reply.toString())]];
    }
  }

  #choose(reply: string): Location {
    const places = listIn(reply);
    if (!places) throw this.#server.invalidResponse('something other than a JSON list of places', reply);
    const [best, ...others] = places.flatMap((place) => {
      const { lat, lon, place_rank: rank } = Object(place) as Record<string, unknown>;
      const location = toMatch(lat, lon);
      if (!location) throw this.#server.invalidResponse('coordinates that are not on the globe', reply);
      return Number(rank ?? HOUSE_RANK) < HOUSE_RANK ? [] : [location];
    });
    if (!best) return NO_MATCH;
    return others.some((other) => metresBetween(best, other) > SAME_PLACE_METRES) ? TIE : best;
  }
}

function listIn(json: string): unknown[] | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return Array.isArray(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Treats the ground as flat, which is accurate enough at these distances. */
function metresBetween(a: Location, b: Location): number {
  const north = Number(a.latitude) - Number(b.latitude);
  const east = (Number(a.longitude) - Number(b.longitude)) * Math.cos((Number(a.latitude) * Math.PI) / 180);
  return Math.hypot(north, east) * METRES_PER_DEGREE;
}
