import { z } from 'zod';
import { duration } from '../duration.js';
import { positiveInteger } from './common.js';

const UNITS: Record<string, number> = { B: 1, KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };
const SIZE = /^(\d+(?:\.\d+)?) ?(B|KB|MB|GB)$/;

export const serverSettingsSchema = z.strictObject({
  maxUpload: z.string().regex(SIZE, 'must be a size, such as 500KB, 200MB or 2GB').optional().describe('Default: 1GB.'),
  rateLimit: positiveInteger.optional().describe('Requests a minute for each token. Default: 3000.'),
  concurrency: positiveInteger
    .optional()
    .describe('Imports that run at once for requests, and as many plans. Default: 4.'),
  maxPending: positiveInteger
    .optional()
    .describe('Requests that may be uploading, running or waiting to. Default: 100.'),
  requestTimeout: duration.optional().describe('The longest that an upload, or its run, may take. Default: 1h.'),
  origins: z
    .array(z.string().regex(/^https?:\/\/[^/\s]+$/, 'must list origins, such as https://imports.example.com'))
    .optional()
    .describe("The server's own origins, where a proxy hides them."),
});

export type ServerSettings = Required<z.output<typeof serverSettingsSchema>>;

export const SERVER_DEFAULTS: ServerSettings = {
  maxUpload: '1GB',
  rateLimit: 3000,
  concurrency: 4,
  maxPending: 100,
  requestTimeout: '1h',
  origins: [],
};

export function bytesOf(size: string): number {
  const [, amount, unit = ''] = SIZE.exec(size) ?? [];
  return Number(amount) * (UNITS[unit] ?? Number.NaN);
}
