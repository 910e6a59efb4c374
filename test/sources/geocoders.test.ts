import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { type GeocodeSettings, geocodeSchema } from '../../src/config/schemas/geocode.js';
import { LadingError } from '../../src/core/errors.js';
import { GeocodingCache } from '../../src/mapping/geocoding/cache.js';
import { Geocoder } from '../../src/mapping/geocoding/geocoder.js';
import { gapMs } from '../../src/mapping/geocoding/nominatim.js';
import { fakeCensus, fakeNominatim, type Places, type Reply } from '../fakes/geocoders.js';

const ODD = '1 "Café", Rear &x=y';
const PLACES: Places = { '9 Elm St': ['42.730', '-73.69'], '5 Oak St': 'Tie', [ODD]: ['1.5', '2.5'] };
const ELM = { latitude: '42.730', longitude: '-73.69', status: 'Match' };
const MISS = { latitude: '', longitude: '', status: 'No_Match' };
const PUBLIC = 'https://nominatim.openstreetmap.org';
const DAY = 86_400_000;
const at = (street: string, city = 'Troy') => ({ street, city, state: 'NY', zip: '' });
const busy = (status: number) => (): Reply => ({ status, headers: { 'retry-after': '0' } });

async function setUp(provider: GeocodeSettings['provider'], gap = 0) {
  const fake = await (provider === 'census' ? fakeCensus(PLACES) : fakeNominatim(PLACES, { gapMs: gap }));
  const root = mkdtempSync(join(tmpdir(), 'lading-geocode-'));
  const folder = join(root, '.lading');
  const opened: Geocoder[] = [];
  onTestFinished(async () => {
    vi.useRealTimers();
    for (const each of [...opened, fake]) await each.close();
    rmSync(root, { recursive: true });
    expect(fake.violations).toEqual([]);
  });
  const open = async (more: Partial<GeocodeSettings> = {}) => {
    const quick = provider === 'nominatim' && gap === 0 ? { perMinute: 60_000 } : {};
    const settings = geocodeSchema.parse({ provider, url: fake.url, street: 'Street', ...quick, ...more });
    const geocoder = await Geocoder.open(settings, folder);
    opened.push(geocoder);
    return geocoder;
  };
  return { fake, folder, open, geocoder: await open(), sent: () => fake.requests.flatMap((each) => each.addresses) };
}

async function refusal(work: Promise<unknown>): Promise<string> {
  const error = await work.catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(LadingError);
  return (error as LadingError).message;
}

describe.each(['census', 'nominatim'] as const)('%s', (provider) => {
  test('answers in order, and sends each distinct address once', async () => {
    const { geocoder, sent } = await setUp(provider);
    const streets = ['1 Nowhere', '9 Elm St', ' ', '5 Oak St', ' 9  ELM st', 'x'.repeat(1001)];
    const found = await geocoder.locate(streets.map((street) => at(street)));
    expect(found).toEqual([MISS, ELM, MISS, { ...MISS, status: 'Tie' }, ELM, MISS]);
    expect(sent().map(([street]) => street)).toEqual(['1 Nowhere', '9 Elm St', '5 Oak St']);
  });

  test('keeps quotes, commas and line ends inside their values', async () => {
    const { geocoder, sent } = await setUp(provider);
    const found = await geocoder.locate([at(ODD, 'Troy\r\n2,x'), at('x","Match","Exact","x","1,2","3","L')]);
    expect(found).toEqual([{ latitude: '1.5', longitude: '2.5', status: 'Match' }, MISS]);
    expect(sent()[0]).toEqual([ODD, 'Troy 2,x', 'NY', '']);
  });

  test('remembers a miss for a week and a match for a year, in a private file with no address in it', async () => {
    const { open, sent, folder } = await setUp(provider);
    vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
    const start = Date.now();
    const counts = [];
    for (const day of [0, 6, 8, 366]) {
      vi.setSystemTime(start + day * DAY);
      expect(await (await open()).locate([at('9 Elm St'), at('1 Nowhere')])).toEqual([ELM, MISS]);
      counts.push(sent().length);
    }
    expect(counts).toEqual([2, 2, 3, 5]);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    expect(readFileSync(join(folder, '.gitignore'), 'utf8')).toBe('*\n');
    for (const file of readdirSync(folder))
      expect(readFileSync(join(folder, file), 'latin1')).not.toMatch(/elm st|troy/i);
  });

  test('asks again when a setting that decides the answer changes', async () => {
    const { geocoder, open, sent } = await setUp(provider);
    await geocoder.locate([at('9 Elm St')]);
    const other = await open(provider === 'census' ? { benchmark: 'Public_AR_Census2020' } : { countries: ['CA'] });
    await other.locate([at('9 Elm St')]);
    expect(sent()).toHaveLength(2);
  });

  test('tries again after a dropped connection, 429 and 503', async () => {
    const { geocoder, fake } = await setUp(provider);
    fake.next.push(() => 'drop', busy(429), busy(503));
    expect(await geocoder.locate([at('9 Elm St')])).toEqual([ELM]);
    expect(fake.requests).toHaveLength(4);
  });

  test.each<[string, (() => Reply)[]]>([
    ['failed 4 times: HTTP 500', Array(4).fill(busy(500))],
    ['answered with a web page', [() => ({ body: '<!DOCTYPE html><p>Bad key s3cret' })]],
    ['answered with', [() => ({ body: '' })]],
    ['refused the request (HTTP 403)', [() => ({ status: 403, body: 's3cret' })]],
    ['redirects elsewhere', [() => ({ status: 302, headers: { location: '/ui?key=s3cret' } })]],
    ['a pause of 60 minutes', [() => ({ status: 429, headers: { 'retry-after': '3600' } })]],
  ])('stops with "%s", tells no secret and caches nothing', async (words, replies) => {
    const { open, fake } = await setUp(provider);
    const geocoder = await open({ url: `${fake.url.replace('//', '//me:s3cret@')}/?key=s3cret` });
    fake.next.push(...replies);
    const message = await refusal(geocoder.locate([at('9 Elm St')]));
    expect(message).toContain(words);
    expect(message).not.toContain('s3cret');
    expect(fake.requests[0]?.headers.authorization).toBe(`Basic ${btoa('me:s3cret')}`);
    expect(fake.requests[0]?.url.searchParams.get('key')).toBe('s3cret');
    expect(await geocoder.locate([at('9 Elm St')])).toEqual([ELM]);
  });

  test.each(['91', '', 'NaN'])('refuses the latitude "%s"', async (latitude) => {
    const { geocoder, fake } = await setUp(provider);
    fake.next.push((body) => ({ body: body.replace('42.730', latitude) }));
    expect(await refusal(geocoder.locate([at('9 Elm St')]))).toContain('not on the globe');
  });

  test('can be aborted', async () => {
    const { geocoder, fake } = await setUp(provider);
    const controller = new AbortController();
    fake.next.push(() => {
      controller.abort();
      return { status: 429, headers: { 'retry-after': '100' } };
    });
    await expect(geocoder.locate([at('9 Elm St')], controller.signal)).rejects.toMatchObject({ name: 'AbortError' });
  });
});

describe('the Census', () => {
  const many = (count: number, city?: string) => Array.from({ length: count }, (_, i) => at(`${i} Elm St`, city));

  test('takes 10,000 records a call, and a call that was answered is not repeated', async () => {
    const { geocoder, fake } = await setUp('census');
    fake.next.push((body) => ({ body }), busy(400));
    await refusal(geocoder.locate(many(10_001)));
    expect((await geocoder.locate(many(10_001)))[9]).toEqual(ELM);
    expect(fake.requests.map(({ addresses }) => addresses.length)).toEqual([10_000, 1, 1]);
  });

  test('takes 5 MB a call', async () => {
    const { geocoder, fake } = await setUp('census');
    expect(await geocoder.locate(many(3000, 'é'.repeat(900)))).toHaveLength(3000);
    expect(fake.requests).toHaveLength(2);
  });

  test('gets smaller batches after a timeout', async () => {
    const { geocoder, fake } = await setUp('census');
    fake.next.push(busy(504));
    expect((await geocoder.locate(many(1200)))[9]).toEqual(ELM);
    expect(fake.requests.map(({ addresses }) => addresses.length)).toEqual([1200, 600, 600]);
  });

  test.each<[string, (body: string) => string]>([
    ['results for only 1 of 2', (body) => body.replace(/.*\n/, '')],
    ['an id that was not sent', (body) => body.replace('"2"', '"3"')],
    ['two results for one address', (body) => body + body],
    ['a line that is not a result', (body) => body.slice(0, -14)],
    ['a line that is not a result', (body) => body.replace('No_Match', 'Error')],
  ])('is refused when it answers with %s', async (words, spoil) => {
    const { geocoder, fake } = await setUp('census');
    fake.next.push((body) => ({ body: spoil(body) }));
    expect(await refusal(geocoder.locate([at('9 Elm St'), at('1 Nowhere')]))).toContain(words);
  });

  test.each(['/geocoder/', '/geocoder/locations/addressbatch', '/geocoder/geographies/addressbatch'])(
    'is reached by %s',
    async (path) => {
      const { open, fake } = await setUp('census');
      expect(await (await open({ url: fake.url + path })).locate([at('9 Elm St')])).toEqual([ELM]);
    },
  );
});

describe('Nominatim', () => {
  test('gets one request a second from all of a workspace, retries included', async () => {
    const { geocoder, open, fake } = await setUp('nominatim', 1000);
    fake.next.push(busy(503));
    await Promise.all([geocoder.locate([at('9 Elm St')]), (await open()).locate([at('1 Nowhere')])]);
    expect(fake.requests).toHaveLength(3);
    expect(fake.violations).toEqual([]);
  });

  test('has each answer saved as it comes', async () => {
    const { geocoder, fake, sent } = await setUp('nominatim');
    fake.next.push((body) => ({ body }), busy(400));
    await refusal(geocoder.locate([at('9 Elm St'), at('1 Nowhere')]));
    expect(await geocoder.locate([at('9 Elm St'), at('1 Nowhere')])).toEqual([ELM, MISS]);
    expect(sent().map(([street]) => street)).toEqual(['9 Elm St', '1 Nowhere', '1 Nowhere']);
  });

  test('matches a house, never the middle of a street, and sees no tie within one building', async () => {
    const { geocoder, fake } = await setUp('nominatim');
    const place = (lat: string, place_rank: number) => ({ lat, lon: '-73.69', place_rank });
    const replies = [[place('42.8', 26)], [place('42.8', 26), place('42.730', 30), place('42.7301', 30)]];
    fake.next.push(...replies.map((places) => () => ({ body: JSON.stringify(places) })));
    expect(await geocoder.locate([at('999 Elm St'), at('9 Elm St')])).toEqual([MISS, ELM]);
    expect(geocoder.attribution).toContain('OpenStreetMap');
  });

  test("is held to the public server's policy", () => {
    const settings = { provider: 'nominatim', url: PUBLIC, street: 'Street' } as const;
    expect(gapMs(settings, 0)).toBe(15_000);
    expect(gapMs({ ...settings, perMinute: 60 }, 0)).toBe(1000);
    expect(gapMs({ ...settings, perMinute: 60 }, DAY)).toBe(15_000);
  });
});

test.each([
  ['url', { provider: 'nominatim' }],
  ['url', { provider: 'census', url: 'file:///addresses' }],
  ['perMinute', { provider: 'nominatim', url: PUBLIC, perMinute: 61 }],
  ['countries', { provider: 'census', countries: ['us'] }],
  ['street', { provider: 'census', street: undefined }],
])('the settings are refused for their %s', (key, settings) => {
  const { error } = geocodeSchema.safeParse({ street: 'Street', ...settings });
  expect(error?.issues.map(({ path }) => path)).toEqual([[key]]);
});

test('a damaged cache is named, with the remedy', async () => {
  const { folder } = await setUp('census');
  writeFileSync(join(folder, 'geocoding.db'), 'not a database '.repeat(100));
  expect(await refusal(GeocodingCache.open(folder))).toMatch(/geocoding\.db.*delete the file/);
});
