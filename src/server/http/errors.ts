import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type Issue, LadingError } from '../../core/errors.js';

/** A request that is not carried out. Any other `Stop` is answered with 422, as the command would exit 1. */
export class HttpError extends LadingError {
  constructor(
    readonly httpStatus: ContentfulStatusCode,
    problems: string | Issue[],
    readonly headers: Record<string, string> = {},
  ) {
    super(problems);
  }
}

/** For `catch`: gives what stopped the library another code. */
export const rethrowAs =
  (code: ContentfulStatusCode) =>
  (error: unknown): never => {
    throw error instanceof LadingError ? new HttpError(code, error.issues) : error;
  };

/** A result with a code of its own. Any other has the one that stands for the command's exit code. */
export class HttpResult {
  constructor(
    readonly httpStatus: ContentfulStatusCode,
    readonly result: object,
  ) {}
}
