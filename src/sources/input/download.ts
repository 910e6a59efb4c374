import { basename } from 'node:path/posix';
import { unescape as decoded } from 'node:querystring';
import { HTTPError } from 'ky';
import { LadingError, TransientError } from '../../core/errors.js';
import { describeNetworkError, http, isTlsError, isTransientStatus } from '../../core/http.js';
import { Input, MAX_BYTES } from './input.js';

const MAX_MINUTES = 60;
const MAX_SILENCE = 60_000;
const EXTENSIONS: [type: RegExp, extension: string][] = [
  [/spreadsheetml|ms-excel\.sheet/i, '.xlsx'],
  [/^[^;]*json/i, '.json'],
  [/^(?:text|application)\/(?:\w+\+)?xml/i, '.xml'],
];

const TELLING = /\.(?:csv|tsv|txt|dat|xls\w?|jsonl?|ndjson|xml|gz)$/i;
/** A long last part with a digit in it may be the key to the file. */
const KEY_LIKE = /^(?=.*\d).{16}/;

const lastPart = (path: string) => basename(decoded(path).replaceAll('\\', '/')).replace(/\p{Cc}|;.*/gu, '');

/** The name that the server gives, or the URL's last part; with an extension by its type, if it has none that tells. */
function nameOf(url: URL, { headers, url: final }: Response): string {
  const given = /filename\*?=(?:utf-8'[^']*')?"?([^";]+)/i.exec(headers.get('content-disposition') ?? '')?.[1];
  const names = [given ?? '', url.pathname, new URL(final || url).pathname].map(lastPart);
  const telling = names.find((name) => TELLING.test(name));
  if (telling) return telling;
  const name = names.find((each) => each !== '' && !KEY_LIKE.test(each)) ?? 'download';
  return name + (EXTENSIONS.find(([type]) => type.test(headers.get('content-type') ?? ''))?.[1] ?? '');
}

/** Messages name only the host, since the rest of a URL is often its key. */
export async function download(address: string, signal?: AbortSignal): Promise<Input> {
  if (!URL.canParse(address))
    throw new LadingError('The URL is malformed. Check it, and put quotes around it in the shell');
  const url = new URL(address);
  const user =
    (url.username || url.password) && Buffer.from(decoded(`${url.username}:${url.password}`)).toString('base64');
  [url.username, url.password] = ['', ''];
  const failure = (cause: string, isTransient = false) =>
    new (isTransient ? TransientError : LadingError)(`Cannot download the file from ${url.host}: ${cause}`);
  const tooLarge = failure(`it is larger than the limit of ${MAX_BYTES / 2 ** 30} GiB. Download it by other means`);

  const controller = new AbortController();
  const giveUp = (after: number, reason: LadingError) => setTimeout(() => controller.abort(reason), after);
  const timers = [
    giveUp(
      MAX_MINUTES * 60_000,
      failure(`it took more than the limit of ${MAX_MINUTES} minutes. Download it by other means`),
    ),
  ];
  try {
    const response = await http.get(url, {
      headers: user ? { authorization: `Basic ${user}` } : {},
      signal: signal ? AbortSignal.any([signal, controller.signal]) : controller.signal,
    });
    if (Number(response.headers.get('content-length')) > MAX_BYTES) throw tooLarge;
    const silence = giveUp(MAX_SILENCE, failure('the server stopped sending. Try again later', true));
    timers.push(silence);
    return await Input.fromWriter(nameOf(url, response), async (write) => {
      let size = 0;
      for await (const chunk of response.body ?? []) {
        size += chunk.length;
        if (size > MAX_BYTES) throw tooLarge;
        write(chunk);
        silence.refresh();
      }
    });
  } catch (error) {
    if (error instanceof LadingError) throw error;
    if (!(error instanceof HTTPError))
      throw failure(`${describeNetworkError(error)}. Check the URL, or try again later`, !isTlsError(error));
    throw failure(
      `the server answered ${error.response.status} ${error.response.statusText}. Check the URL and its rights`,
      isTransientStatus(error.response.status),
    );
  } finally {
    for (const timer of timers) clearTimeout(timer);
    controller.abort();
  }
}
