import { z } from 'zod';
import { duration } from '../duration.js';
import { nonEmpty } from './common.js';

export const webhookSchema = z.strictObject({
  type: z.literal('webhook'),
  url: nonEmpty.describe('Where messages are posted.'),
  headers: z.record(z.string(), z.string()).optional().describe('Sent with each message, such as Authorization.'),
  timeout: duration.optional().describe('How long to wait for an answer. Default: 60s.'),
});

export type WebhookSettings = z.output<typeof webhookSchema>;
