// Local stand-ins for the two geocoders. They refuse what the real services' documents forbid.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { parse } from 'csv-parse/sync';

/** By street, in any case: `[latitude, longitude]`, or a tie. Every other street has no match. */
export type Places = Record<string, [latitude: string, longitude: string] | 'Tie'>;

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: string;
}

export interface FakeGeocoder {
  /** The base URL, for `geocode.url`. */
  url: string;
  /** Every request, refused ones too. An address is `[street, city, state, zip]`. */
  requests: { url: URL; headers: IncomingHttpHeaders; addresses: string[][] }[];
  /** The rules that were broken. A sound client leaves this empty. */
  violations: string[];
  /** Each is used up by one sound request: it turns the right body into the reply to send, or drops the connection. */
  next: ((body: string) => Reply | 'drop')[];
  close(): Promise<void>;
}

type Answer = (request: Request, addresses: string[][]) => Promise<Reply>;

function demand(condition: unknown, rule: string, status = 400): asserts condition {
  if (!condition) throw Object.assign(new Error(rule), { status });
}

function placeOf(places: Places, street: string): Places[string] | undefined {
  return Object.entries(places).find(([name]) => name.toLowerCase() === street.toLowerCase())?.[1];
}

async function serve(answer: Answer): Promise<FakeGeocoder> {
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const seen = { url: new URL(incoming.url ?? '', fake.url), headers, addresses: [] };
    fake.requests.push(seen);
    let reply: Reply | 'drop';
    try {
      const body = method === 'GET' ? undefined : await buffer(incoming);
      const request = new Request(seen.url, { method, headers: headers as Record<string, string>, body });
      const right = await answer(request, seen.addresses);
      reply = fake.next.shift()?.(right.body ?? '') ?? right;
    } catch (error) {
      const { message, status = 400 } = error as Error & { status?: number };
      fake.violations.push(message);
      reply = { status, body: `<html><body>${message}</body></html>` };
    }
    if (reply === 'drop') outgoing.destroy();
    else outgoing.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const fake: FakeGeocoder = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [],
    violations: [],
    next: [],
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  return fake;
}

export function fakeCensus(places: Places): Promise<FakeGeocoder> {
  return serve(async (request, addresses) => {
    const kind = /^\/geocoder\/(locations|geographies)\/addressbatch$/.exec(new URL(request.url).pathname)?.[1];
    demand(kind, 'no such path', 404);
    demand(request.method === 'POST', 'a batch is posted', 405);
    demand(request.headers.get('content-type')?.startsWith('multipart/form-data'), 'the form must be multipart');
    const form = await request.formData();
    const file = form.get('addressFile');
    demand(file && typeof file !== 'string' && file.name.endsWith('.csv'), 'addressFile must be a .csv file');
    demand(file.size <= 5_000_000, 'the file is over 5 MB');
    demand(form.get('benchmark'), 'benchmark is required');
    demand(kind === 'locations' || form.get('vintage'), 'geographies needs a vintage');
    const records: string[][] = parse(await file.text());
    demand(records.length > 0 && records.length <= 10_000, 'a file has 1 to 10,000 records');
    demand(new Set(records.map(([id]) => id)).size === records.length, 'ids must be unique');

    const lines = records.map(([id = '', ...address]) => {
      const [street = ''] = address;
      demand(address.length === 4 && street !== '', 'a record has five fields, and a street');
      addresses.push(address);
      const place = placeOf(places, street) ?? 'No_Match';
      const echo = address.join(', ');
      const codes = kind === 'geographies' ? ['36', '083', '040700', '1001'] : [];
      const result =
        typeof place === 'string'
          ? [place]
          : ['Match', 'Exact', echo.toUpperCase(), `${place[1]},${place[0]}`, '1234', 'L', ...codes];
      return `${[id, echo, ...result].map((field) => `"${field.replaceAll('"', '""')}"`).join(',')}\n`;
    });
    // Out of order, but the same each time, so that a failure can be repeated.
    const shuffled = [1, 0].flatMap((half) => lines.filter((_, i) => i % 2 === half).reverse());
    return { headers: { 'content-type': 'text/plain' }, body: shuffled.join('') };
  });
}

const STRUCTURED = ['street', 'city', 'county', 'state', 'country', 'postalcode', 'amenity'];
const OPTIONS = ['q', 'format', 'limit', 'countrycodes', 'addressdetails', 'accept-language', 'email', 'key'];

/** `gapMs` is the least time that it allows between requests: by default, the public server's second. */
export function fakeNominatim(places: Places, { gapMs = 1000 } = {}): Promise<FakeGeocoder> {
  let first: number | undefined;
  let count = 0;
  return serve(async (request, addresses) => {
    // Counted from the first request, with half a gap of grace, so that a busy machine does not cause a violation.
    first ??= Date.now();
    demand(Date.now() - first >= (count++ - 0.5) * gapMs, 'too many requests', 429);
    const { pathname, searchParams: query } = new URL(request.url);
    demand(pathname === '/search', 'no such path', 404);
    demand(request.method === 'GET', 'a search is a GET', 405);
    const agent = request.headers.get('user-agent') ?? '';
    demand(request.headers.has('referer') || !/^(?:$|node|undici|axios|ky)/i.test(agent), 'name the application', 403);
    demand(query.get('format') === 'jsonv2', 'format=jsonv2 is required', 302);
    for (const name of query.keys()) demand([...STRUCTURED, ...OPTIONS].includes(name), `unknown parameter ${name}`);
    demand(query.has('q') !== STRUCTURED.some((name) => query.has(name)), 'send either q or structured fields');
    const limit = Number(query.get('limit') ?? 10);
    demand(limit >= 1 && limit <= 40, 'limit is 1 to 40');
    demand(/^[a-z]{2}(?:,[a-z]{2})*$/i.test(query.get('countrycodes') ?? 'us'), 'countrycodes are two letters each');

    addresses.push(['street', 'city', 'state', 'postalcode'].map((name) => query.get(name) ?? ''));
    const street = query.get('street') ?? query.get('q')?.split(',')[0] ?? '';
    const place = placeOf(places, street);
    const points = place === 'Tie' ? ['42.7', '39.9'].map((lat) => [lat, '-75.1']) : place ? [place] : [];
    const found = points.slice(0, limit).map(([lat, lon], i) => ({
      place_id: 100 + i,
      licence: 'Data © OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright',
      osm_type: 'node',
      osm_id: 200 + i,
      lat,
      lon,
      category: 'place',
      type: 'house',
      place_rank: 30,
      importance: 0.00001,
      display_name: street,
      boundingbox: [lat, lat, lon, lon],
    }));
    return { headers: { 'content-type': 'application/json; charset=utf-8' }, body: JSON.stringify(found) };
  });
}
