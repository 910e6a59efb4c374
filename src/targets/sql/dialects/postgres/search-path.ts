// The schemas that a PostgreSQL URL names, in each of the ways that frameworks write them.
import { ConfigurationError } from '../../../../core/errors.js';

/** Parameters whose value is a search path, as JDBC and Django, Rails, and Go's drivers write it. */
const PATH_PARAMETERS = ['currentSchema', 'current_schema', 'schema_search_path', 'search_path', 'searchpath'];
/** In `options`, a space ends a word unless a backslash comes before it. */
const PATH_OPTION = /(?:^|\s)(?:-c\s*|--)search[_-]path=((?:\\.|[^\s\\])*)/gi;

/** As in SQL, a name without quotes is read in lower case. */
const namesIn = (path: string) =>
  [...path.matchAll(/"((?:[^"]|"")+)"|[^\s,]+/g)].map(
    ([name, inQuotes]) => inQuotes?.replaceAll('""', '"') ?? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()),
  );

/** The search path that the URL's `options` set. Of several, the server takes the last. */
export function optionsPathOf({ searchParams }: URL): string[] | undefined {
  const path = [...(searchParams.get('options') ?? '').matchAll(PATH_OPTION)].at(-1)?.[1];
  return path ? namesIn(path.replace(/\\(.)/g, '$1')) : undefined;
}

export const withoutSearchPath = (options: string) => options.replace(PATH_OPTION, '').trim();

/** Returns undefined if the URL does not set a search path. */
export function searchPathOf(url: URL): string[] | undefined {
  const { searchParams } = url;
  const [path, ...others] = [
    // Prisma's `schema` is one name, exactly as written.
    ...searchParams.getAll('schema').map((name) => (name ? [name] : [])),
    ...PATH_PARAMETERS.flatMap((name) => searchParams.getAll(name).map(namesIn)),
    optionsPathOf(url) ?? [],
  ]
    .filter(({ length }) => length > 0)
    .sort((a, b) => b.length - a.length);
  const other = others.find((names) => names.some((name, i) => name !== path?.[i]));
  if (other)
    throw new ConfigurationError(
      'invalid_connection',
      `The URL names two schemas, ${path?.join(', ')} and ${other.join(', ')}. Keep one of them`,
    );
  return path;
}
