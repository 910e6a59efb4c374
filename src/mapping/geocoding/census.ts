import { CENSUS_MAX_RECORDS, type GeocodeSettings } from '../../config/schemas/geocode.js';
import { figure } from '../../core/wording.js';
import { type Address, type Location, NO_MATCH, type Provider, TIE, toMatch } from './provider.js';
import { GeocoderTimeout, GeocodingServer } from './server.js';

/** 5 MB, less room for the form around the file. */
const MAX_BYTES = 4_990_000;
/** Node's fetch waits no longer than this for a response to begin. A batch that takes longer is split in half. */
const TIMEOUT_MS = 300_000;
const MIN_SPLIT_SIZE = 500;

// A reply repeats the address, and the service does not promise to escape its quotes. So these patterns read only the
// two ends of a line, which hold no user text.
const MISS = /^"([^"]*)",".*","(No_Match|Tie)"$/s;
const MATCH = /^"([^"]*)",".*","Match","(?:Exact|Non_Exact)",".*","([^",]*),([^",]*)"(?:,"[^",]*"){2,6}$/s;

/** The US Census Bureau's batch geocoder. */
export class Census implements Provider {
  readonly batch = CENSUS_MAX_RECORDS;
  readonly identity: string;
  readonly #server: GeocodingServer;
  readonly #fields: Record<string, string>;

  constructor({ url = 'https://geocoding.geo.census.gov', benchmark = 'Public_AR_Current' }: GeocodeSettings) {
    const address = new URL(url);
    const path = address.pathname.replace(/\/+$/, '');
    address.pathname = path.endsWith('/addressbatch')
      ? path
      : `${path.replace(/\/geocoder(?:\/locations)?$/, '')}/geocoder/locations/addressbatch`;
    this.#server = new GeocodingServer(address);
    this.#fields = { benchmark, ...(path.endsWith('/geographies/addressbatch') && { vintage: 'Current_Current' }) };
    this.identity = JSON.stringify(['census', address, benchmark]);
  }

  async *search(addresses: Address[], signal?: AbortSignal): AsyncGenerator<[Address, Location][]> {
    let max = this.batch;
    for (let done = 0; done < addresses.length; ) {
      const lines = linesOf(addresses.slice(done, done + max));
      const form = new FormData();
      form.set('addressFile', new Blob([lines.join('')], { type: 'text/csv' }), 'batch.csv');
      for (const [name, value] of Object.entries(this.#fields)) form.set(name, value);
      let reply: Buffer;
      try {
        reply = await this.#server.request({
          form,
          timeoutMs: TIMEOUT_MS,
          canSplit: lines.length > MIN_SPLIT_SIZE,
          signal,
        });
      } catch (error) {
        if (!(error instanceof GeocoderTimeout)) throw error;
        max = Math.ceil(lines.length / 2);
        continue;
      }
      // Only ASCII is taken from the reply, so its encoding does not matter.
      yield this.#join(addresses.slice(done, done + lines.length), reply.toString('latin1'));
      done += lines.length;
    }
  }

  /**
   * Matches the reply's lines, which come in any order, to the addresses. It throws unless each id appears exactly
   * once.
   */
  #join(addresses: Address[], reply: string): [Address, Location][] {
    const sent = new Map(addresses.map((address, i) => [String(i + 1), address]));
    const found = new Map<string, [Address, Location]>();
    const invalid = (cause: string) => this.#server.invalidResponse(cause, reply);
    for (const line of reply.split(/\r?\n/).filter((text) => text.trim() !== '')) {
      const miss = MISS.exec(line);
      const [, id, longitude, latitude] = miss ?? MATCH.exec(line) ?? [];
      if (id === undefined) throw invalid('a line that is not a result');
      const address = sent.get(id);
      if (!address) throw invalid('an id that was not sent');
      if (found.has(id)) throw invalid('two results for one address');
      const location = miss ? (miss[2] === 'Tie' ? TIE : NO_MATCH) : toMatch(latitude, longitude);
      if (!location) throw invalid('coordinates that are not on the globe');
      found.set(id, [address, location]);
    }
    if (found.size < sent.size)
      throw invalid(`results for only ${figure(found.size)} of ${figure(sent.size)} addresses`);
    return [...found.values()];
  }
}

/** CSV lines for as many of the addresses as fit in one file. */
function linesOf(addresses: Address[]): string[] {
  const lines: string[] = [];
  let bytes = 0;
  for (const { street, city, state, zip } of addresses) {
    const fields = [street, city, state, zip].map((text) =>
      /[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text,
    );
    const line = `${lines.length + 1},${fields.join(',')}\n`;
    bytes += Buffer.byteLength(line);
    if (bytes > MAX_BYTES) break;
    lines.push(line);
  }
  return lines;
}
