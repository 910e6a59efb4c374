import { z } from 'zod';
import { isSchedule } from '../cron.js';
import { duration } from '../duration.js';
import { nonEmpty } from './common.js';

export const watchSchema = z.strictObject({
  description: z.string().optional().describe('For people.'),
  from: nonEmpty.describe('A folder, sftp://user@host/folder or s3://bucket/prefix.'),
  pattern: z
    .union(
      [nonEmpty, z.array(nonEmpty).min(1, 'must list a pattern')],
      'must be a pattern such as "*.csv", or a list of them',
    )
    .optional()
    .describe('The names to take, in any case. Default: all.'),
  template: nonEmpty.optional().describe('Default: the one that fits each file.'),
  transfer: z.enum(['copy', 'move']).optional().describe('Whether the original stays. Default: copy.'),
  settle: duration.optional().describe('How long a file must stay as it is. Default: 5s.'),
  requireMarker: z.boolean().optional().describe('Takes a file only once NAME.done is beside it. Default: false.'),
  schedule: nonEmpty
    .refine((schedule) => isSchedule(schedule), 'must be a cron pattern, such as "*/5 * * * *"')
    .optional()
    .describe('Default: every second for a folder, and every minute for a server.'),
  timezone: nonEmpty
    .refine((zone) => isSchedule('0 0 * * *', zone), 'must be the name of a zone, such as Europe/Paris or UTC')
    .optional()
    .describe('Of the schedule. Default: UTC.'),
  queue: nonEmpty.optional().describe('Queues each file for a worker, in place of importing it.'),
});

export type WatchSettings = z.output<typeof watchSchema>;
