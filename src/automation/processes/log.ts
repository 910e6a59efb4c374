import { type Logger, pino } from 'pino';
import { messageOf } from '../../core/errors.js';
import { redact } from '../../core/secrets.js';

export type Log = Logger;

/** JSON lines on standard error. They hold ids and counts, and never a value from a file. */
export function openLog(): Log {
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ formatters, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
}

export const errorFields = (error: unknown) => ({ error: redact(messageOf(error)) });
