import { z } from 'zod';

export const DEFAULT_QUEUE = 'default';

export const queueName = z.string().regex(/^\w[\w.-]{0,59}$/, 'must be up to 60 letters, digits, dots, - and _');
