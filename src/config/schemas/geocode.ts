import { z } from 'zod';
import { nonEmpty, positiveInteger } from './common.js';

export const CENSUS_MAX_RECORDS = 10_000;
export const PUBLIC_NOMINATIM_MAX_PER_MINUTE = 60;

/** The one Nominatim server that OpenStreetMap's usage policy applies to. */
export function isPublicNominatim(url: string): boolean {
  return URL.canParse(url) && /^nominatim\.(?:openstreetmap|osm)\.org\.?$/.test(new URL(url).hostname);
}

const column = z.string().min(1, 'must name a column');
const ONLY_FOR = { benchmark: 'census', countries: 'nominatim', email: 'nominatim', perMinute: 'nominatim' } as const;

export const geocodeSchema = z
  .strictObject({
    provider: z
      .enum(['census', 'nominatim'])
      .describe("The US Census Bureau's batch service, or an OpenStreetMap server."),
    url: z
      .string()
      .refine((url) => /^https?:\/\//i.test(url) && URL.canParse(url), 'must be an http or https URL')
      .optional()
      .describe("The server. Required for nominatim. Default for census: the US Census Bureau's."),
    street: column.describe('The column with the house number and the street.'),
    city: column.optional().describe('The column with the city.'),
    state: column.optional().describe('The column with the state.'),
    zip: column.optional().describe('The column with the postal code.'),
    benchmark: nonEmpty.optional().describe('For census. Default: Public_AR_Current.'),
    countries: z
      .array(z.string().regex(/^[a-z]{2}$/i, 'must be a two-letter country code, such as us'))
      .min(1, 'must name a country')
      .optional()
      .describe('For nominatim: the only countries to look in.'),
    email: z
      .email('must be a mail address')
      .optional()
      .describe("For nominatim: how the server's operator can reach you."),
    perMinute: positiveInteger
      .optional()
      .describe('For nominatim: the most requests in a minute. Default: 60, and 4 on the public server.'),
  })
  .superRefine((settings, context) => {
    const reject = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
    for (const [key, provider] of Object.entries(ONLY_FOR))
      if (key in settings && settings.provider !== provider) reject(key, `is only for the provider ${provider}`);
    if (settings.provider === 'nominatim' && settings.url === undefined)
      reject('url', 'is required for nominatim. Name a server that you run or may use');
    if (isPublicNominatim(settings.url ?? '') && (settings.perMinute ?? 0) > PUBLIC_NOMINATIM_MAX_PER_MINUTE)
      reject('perMinute', 'must be at most 60 on the public server, and at most 4 for an import that recurs');
  });

export type GeocodeSettings = z.infer<typeof geocodeSchema>;
