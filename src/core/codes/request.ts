/** What the HTTP API and the authoring commands refuse. */
export const REQUEST_CODES = {
  invalid_request: 'The request is malformed.',
} as const;
