// The thread that runs one stylesheet.
import { parentPort, workerData } from 'node:worker_threads';
import { messageOf, systemCodeOf } from '../../core/errors.js';
import { DecimalArithmetic } from './arithmetic.js';
import { type Job, type Outcome, STYLESHEET_URI, type XsltError } from './job.js';
import { loadSandboxedSaxon, writeNumbersPlainly } from './saxon.js';

// Untyped parameters read as text or as numbers, as the document's own values do. Indenting would change values.
const TRANSFORM = `transform(map {
  'stylesheet-node': $stylesheet,
  'stylesheet-base-uri': '${STYLESHEET_URI}',
  'source-node': $source,
  'stylesheet-params': map:merge(map:for-each(parse-json($parameters), function($name, $value) {
    if ($name castable as xs:NCName) then map { QName('', $name): xs:untypedAtomic($value) } else ()
  })),
  'delivery-format': 'serialized',
  'serialization-params': map {
    'method': 'xml', 'version': '1.0', 'encoding': 'utf-8', 'indent': false(), 'omit-xml-declaration': true(),
    'standalone': (), 'byte-order-mark': false(), 'doctype-system': '', 'doctype-public': ''
  }
})?output`;

// Saxon's API cannot compile without running. Calling a template that does not exist compiles the stylesheet and then
// fails with a known code.
const COMPILE = `transform(map {
  'stylesheet-node': $stylesheet, 'stylesheet-base-uri': '${STYLESHEET_URI}', 'initial-template': QName('urn:lading', 'none')
})`;
const NO_SUCH_TEMPLATE = 'XTDE0040';
const LOCATION = / on line (\d+) in \S*lading-stylesheet\.xsl/;

async function run({ saxonPath, stylesheet, xml, parameters }: Job): Promise<Outcome> {
  let triedFileAccess = false;
  const arithmetic = new DecimalArithmetic(`${xml} ${Object.values(parameters)}`);
  const saxon = loadSandboxedSaxon(saxonPath, stylesheet.text, arithmetic, () => {
    triedFileAccess = true;
  });
  if (stylesheet.isVersion1) writeNumbersPlainly(saxon);
  try {
    const params = {
      stylesheet: await saxon.getResource({ text: stylesheet.rewritten, type: 'xml', baseURI: STYLESHEET_URI }),
      source: await saxon.getResource({ text: xml ?? '<none/>', type: 'xml', baseURI: 'file:///input.xml' }),
      parameters: JSON.stringify(parameters),
    };
    const result = saxon.XPath.evaluate(xml === undefined ? COMPILE : TRANSFORM, null, { params });
    // A stylesheet that ignores a refused file would give a result that looks right but is incomplete.
    if (triedFileAccess) return { kind: 'file-access' };
    const output = String(result ?? '');
    arithmetic.checkOutput(output);
    return arithmetic.tooLong ? { kind: 'digits', number: arithmetic.tooLong } : { kind: 'done', xml: output };
  } catch (error) {
    const failure = toXsltError(error);
    if (triedFileAccess || failure.message.includes('non-file resources'))
      return { kind: 'file-access', line: failure.line };
    if (error instanceof EvalError || failure.message.includes('ixsl:')) return { kind: 'script', line: failure.line };
    if (xml === undefined && failure.code === NO_SUCH_TEMPLATE) return { kind: 'done', xml: '' };
    if (failure.message.includes('Maximum call stack size')) return { kind: 'recursion' };
    if (failure.message.includes('Invalid string length')) return { kind: 'memory' };
    return failure;
  }
}

/**
 * Saxon's compiler is itself a stylesheet, so a compile error has the compiler's line number. The user's line is only
 * in the message.
 */
function toXsltError(error: unknown): XsltError {
  const { xsltModule, xsltLineNr, errorObject } = Object(error) as Record<string, unknown>;
  const message = messageOf(error);
  const isInStylesheet = typeof xsltModule === 'string' && STYLESHEET_URI.endsWith(xsltModule);
  const line = Number(isInStylesheet ? xsltLineNr : LOCATION.exec(`${message} ${errorObject}`)?.[1]);
  return {
    kind: 'error',
    code: systemCodeOf(error).replace(/^Q\{.*\}/, ''),
    message: message.replace(LOCATION, '').replace(/Q\{(?:http:\/\/www\.w3\.org\/2005\/xpath-functions)?\}/g, ''),
    line: line > 0 ? line : undefined,
  };
}

/**
 * After a static error, compiles the original stylesheet, so that the message quotes the user's expression and not
 * the rewritten one.
 */
async function outcomeOf(job: Job): Promise<Outcome> {
  const outcome = await run(job);
  const { text, rewritten } = job.stylesheet;
  if (outcome.kind !== 'error' || !outcome.message.startsWith('Static error') || text === rewritten) return outcome;
  const original = await run({
    saxonPath: job.saxonPath,
    stylesheet: { ...job.stylesheet, rewritten: text },
    parameters: {},
  });
  return original.kind === 'error' ? original : outcome;
}

parentPort?.postMessage(await outcomeOf(workerData as Job));
