import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { IssueCode } from '../../core/codes/index.js';
import { type Issue, LadingError } from '../../core/errors.js';

/** Rejects a request with a given status. Any other `LadingError` gets 422, which stands for the command's exit code 1. */
export class HttpError extends LadingError {
  constructor(
    readonly httpStatus: ContentfulStatusCode,
    issues: Issue[],
    readonly headers: Record<string, string> = {},
  ) {
    super(issues);
  }
}

export const httpError = (status: ContentfulStatusCode, code: IssueCode, message: string) =>
  new HttpError(status, [{ code, message }]);

/** For a request that may succeed if it is sent again later, unchanged. */
export const retryableError = (status: ContentfulStatusCode, code: IssueCode, message: string, seconds?: number) =>
  new HttpError(status, [{ code, message, retryable: true }], seconds ? { 'retry-after': String(seconds) } : {});

export const badRequest = (message: string) => httpError(400, 'invalid_request', message);

export const forbidden = (message: string) => new HttpError(403, [{ code: 'forbidden', message, retryable: false }]);

/** For `catch`: throws a `LadingError` again with another status. */
export const rethrowAs =
  (status: ContentfulStatusCode) =>
  (error: unknown): never => {
    throw error instanceof LadingError ? new HttpError(status, error.issues) : error;
  };

/** A result with an explicit status. Any other result gets the status that stands for the command's exit code. */
export class HttpResult {
  constructor(
    readonly httpStatus: ContentfulStatusCode,
    readonly result: object,
  ) {}
}
