import { type Logger, pino } from 'pino';
import { type Issue, LadingError, messageOf } from '../../core/errors.js';
import { describeIssue } from '../../core/remedies.js';
import { redact } from '../../core/secrets.js';

export type Log = Logger;

/** JSON lines on standard error. They hold ids and counts, and never a value from a file. */
export function openLog(): Log {
  const formatters = { level: (level: string) => ({ level }) };
  return pino({ formatters, timestamp: pino.stdTimeFunctions.isoTime }, process.stderr);
}

interface ErrorFields {
  code?: Issue['code'];
  error: string;
}

export const issueFields = (issues: Issue[]): ErrorFields => ({
  code: issues[0]?.code,
  error: redact(issues.map((issue) => describeIssue(issue)).join('\n')),
});

export const errorFields = (error: unknown): ErrorFields =>
  error instanceof LadingError ? issueFields(error.issues) : { error: redact(messageOf(error)) };
