import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { LadingError, messageOf } from '../../core/errors.js';
import type { RateLimiter } from './nominatim.js';
import type { Location } from './provider.js';

const DAY_MS = 86_400_000;
const MATCH_DAYS = 365;
/** A miss expires sooner, because maps gain addresses and the Census may answer differently later. */
const MISS_DAYS = 7;

const TABLES = `
  CREATE TABLE IF NOT EXISTS locations (
    hash TEXT PRIMARY KEY, latitude TEXT NOT NULL, longitude TEXT NOT NULL, status TEXT NOT NULL, expires INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS locations_expires ON locations (expires);
  CREATE TABLE IF NOT EXISTS turns (host TEXT PRIMARY KEY, taken INTEGER NOT NULL);`;

function cacheError(file: string, error: unknown): LadingError {
  return new LadingError(
    'geocoder_failed',
    `Cannot use the geocoding cache ${file}: ${messageOf(error)}. Check its folder's space and permissions, or delete the file`,
  );
}

/** Locations by the hash of their address, shared by all processes of a workspace. It also holds their rate limit. */
export class GeocodingCache implements RateLimiter {
  readonly #database: Database.Database;

  private constructor(database: Database.Database) {
    this.#database = database;
  }

  static async open(folder: string): Promise<GeocodingCache> {
    const file = join(folder, 'geocoding.db');
    let database: Database.Database | undefined;
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      if (!existsSync(join(folder, '.gitignore'))) await writeFile(join(folder, '.gitignore'), '*\n');
      database = new Database(file, { timeout: 30_000 });
      database.exec(`BEGIN IMMEDIATE; ${TABLES} DELETE FROM locations WHERE expires <= ${Date.now()}; COMMIT`);
      return new GeocodingCache(database);
    } catch (error) {
      database?.close();
      throw cacheError(file, error);
    }
  }

  read(hashes: string[]): Map<string, Location> {
    return this.#use('deferred', (database) => {
      const select = database.prepare<[string, number], Location>(
        'SELECT latitude, longitude, status FROM locations WHERE hash = ? AND expires > ?',
      );
      const known = new Map<string, Location>();
      for (const hash of hashes) {
        const location = select.get(hash, Date.now());
        if (location) known.set(hash, location);
      }
      return known;
    });
  }

  save(locations: [hash: string, location: Location][]): void {
    this.#use('immediate', (database) => {
      const insert = database.prepare('INSERT OR REPLACE INTO locations VALUES (?, ?, ?, ?, ?)');
      for (const [hash, { latitude, longitude, status }] of locations)
        insert.run(
          hash,
          latitude,
          longitude,
          status,
          Date.now() + (status === 'Match' ? MATCH_DAYS : MISS_DAYS) * DAY_MS,
        );
    });
  }

  reserve(host: string, gapMs: number): number {
    return this.#use('immediate', (database) => {
      const taken = database.prepare<[string], number>('SELECT taken FROM turns WHERE host = ?').pluck().get(host) ?? 0;
      const now = Date.now();
      // A last request in the future means that the clock was set back, so there is no wait.
      if (now >= taken && now < taken + gapMs) return taken + gapMs - now;
      database.prepare('INSERT OR REPLACE INTO turns VALUES (?, ?)').run(host, now);
      return 0;
    });
  }

  close(): void {
    this.#database.close();
  }

  #use<T>(lock: 'deferred' | 'immediate', work: (database: Database.Database) => T): T {
    try {
      return this.#database.transaction(work)[lock](this.#database);
    } catch (error) {
      throw cacheError(this.#database.name, error);
    }
  }
}
