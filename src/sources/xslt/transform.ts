import type { IssueCode } from '../../core/codes/index.js';
import { InvalidFileError, LadingError } from '../../core/errors.js';
import { counted, figure } from '../../core/wording.js';
import type { NamedFile } from '../source.js';
import { withoutEncoding } from '../xml/markup.js';
import { findSaxon } from './find-saxon.js';
import type { Outcome, XsltError } from './job.js';
import { type Limits, runInSandbox } from './sandbox.js';
import { LOOKUP_ADVICE, NO_FILE_ACCESS, NO_SCRIPTS, readStylesheet } from './stylesheet.js';

/** In characters of XML. The document and the result are both held in memory, as trees. */
export const MAX_XSLT_INPUT = 64_000_000;
const XSLT_LIMITS: Limits = { seconds: 600, megabytes: 4096 };

/**
 * Errors of the stylesheet and not of the data: static errors, unknown functions, keys and formats, circular
 * definitions, missing parameters.
 */
const STYLESHEET_CODES = /^(?:XTSE|XPST|SX|SE|FODF|XTDE(?:0050|0410|0420|0640|0700|1260|1280|1310|1425|1450)|$)/;

type Failure = Exclude<Outcome, { kind: 'done' }>;

const OUTCOME_CODES: Record<Failure['kind'], IssueCode> = {
  error: 'invalid_setting',
  'file-access': 'unsupported',
  script: 'unsupported',
  digits: 'stylesheet_failed',
  crash: 'stylesheet_failed',
  recursion: 'limit_exceeded',
  memory: 'limit_exceeded',
  time: 'limit_exceeded',
};

export interface TransformOptions {
  /** Values for the top-level xsl:param elements. Those that the stylesheet does not declare are ignored. */
  parameters: Record<string, string>;
  signal?: AbortSignal;
  limits?: Partial<Limits>;
}

/** Returns the result as XML text with no declaration, whatever xsl:output asks for. `xml` must be well-formed. */
export async function transform(stylesheet: NamedFile, xml: string, options: TransformOptions): Promise<string> {
  if (xml.length > MAX_XSLT_INPUT) {
    throw new InvalidFileError(
      'limit_exceeded',
      `The file is ${figure(xml.length)} characters as XML, and a stylesheet takes at most ${figure(MAX_XSLT_INPUT)}. ` +
        'Split the file, or map it without XSLT',
    );
  }
  const limits = { ...XSLT_LIMITS, ...options.limits };
  const job = {
    saxonPath: findSaxon(),
    stylesheet: await readStylesheet(stylesheet),
    xml: withoutEncoding(xml),
    parameters: options.parameters,
  };
  const outcome = await runInSandbox(job, limits, options.signal);
  if (outcome.kind === 'done') return outcome.xml;
  if (outcome.kind === 'error' && !STYLESHEET_CODES.test(outcome.code)) throw dataError(stylesheet, outcome);
  throw stylesheetError(stylesheet, outcome, limits);
}

/** Compiles a stylesheet and runs none of it. */
export async function checkStylesheet(stylesheet: NamedFile): Promise<void> {
  const job = { saxonPath: findSaxon(), stylesheet: await readStylesheet(stylesheet), parameters: {} };
  const outcome = await runInSandbox(job, XSLT_LIMITS);
  if (outcome.kind !== 'done') throw stylesheetError(stylesheet, outcome, XSLT_LIMITS);
}

/** The stylesheet's line goes in the message, because the issue's `line` would be read as a line of the data file. */
function dataError({ shown }: NamedFile, { code, message, line }: XsltError): InvalidFileError {
  const place = line === undefined ? shown : `${shown}, from line ${line},`;
  const cause = message.length > 1000 ? `${message.slice(0, 1000)}...` : message;
  if (code === 'XTMM9000')
    return new InvalidFileError(
      'stylesheet_failed',
      `${place} refused the file: ${cause.replace(/^Terminated with /, '')}`,
    );
  return new InvalidFileError(
    'stylesheet_failed',
    `${place} failed on this file: ${cause} (${code}). Correct the file, or have the stylesheet allow for such a value`,
  );
}

function stylesheetError({ shown }: NamedFile, outcome: Failure, limits: Limits): LadingError {
  const line = 'line' in outcome ? outcome.line : undefined;
  const location = line === undefined ? { file: shown } : { file: shown, line };
  return new LadingError(OUTCOME_CODES[outcome.kind], causeOf(outcome, limits), location);
}

function causeOf(outcome: Failure, limits: Limits): string {
  switch (outcome.kind) {
    case 'error':
      return `The stylesheet has a mistake: ${outcome.message}${outcome.code && ` (${outcome.code})`}`;
    case 'file-access':
      return `The stylesheet asked for another document, but ${NO_FILE_ACCESS}. ${LOOKUP_ADVICE}`;
    case 'script':
      return `The stylesheet called an extension, but ${NO_SCRIPTS}`;
    case 'digits':
      return `The stylesheet takes ${outcome.number} as a number, which has more digits than XPath keeps. Copy it as text, or compute with a formula in the template`;
    case 'recursion':
      return 'The stylesheet calls itself too deeply. Check that its recursion ends, or loop with xsl:for-each';
    case 'memory':
      return `The stylesheet needs more than ${figure(limits.megabytes)} MB of memory. Check that its recursion ends, or split the file`;
    case 'time':
      return `The stylesheet did not finish in ${counted(limits.seconds, 'second')}. Check that its recursion ends, look rows up with xsl:key, or split the file`;
    case 'crash':
      return `The stylesheet could not be run: ${outcome.message}. Check that the machine has memory to spare, and try again`;
  }
}
