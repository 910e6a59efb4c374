import { formatOf } from '../../config/schemas/source.js';
import { LadingError } from '../../core/errors.js';
import type { FormatReader } from '../source.js';

/** For queries and parameters. `openSource` reads their stored rows itself, so only a file given by mistake gets here. */
export const reader: FormatReader = {
  async open(_input, settings) {
    const origin = formatOf(settings) === 'query' ? 'a query' : 'parameters';
    throw new LadingError(
      'invalid_option',
      `The template takes its rows from ${origin}, so it takes no file. Leave the file out`,
    );
  },
};
