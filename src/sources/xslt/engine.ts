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

// Saxon's API cannot compile alone. Asked for a template that is not there, it compiles, and then says so.
const COMPILE = `transform(map {
  'stylesheet-node': $stylesheet, 'stylesheet-base-uri': '${STYLESHEET_URI}', 'initial-template': QName('urn:lading', 'none')
})`;
const NO_SUCH_TEMPLATE = 'XTDE0040';
const PLACE = / on line (\d+) in \S*lading-stylesheet\.xsl/;

async function run({ stylesheet, xml, parameters }: Job): Promise<Outcome> {
  let refused = false;
  const arithmetic = new DecimalArithmetic(`${xml} ${Object.values(parameters)}`);
  const saxon = loadSandboxedSaxon(stylesheet.text, arithmetic, () => {
    refused = true;
  });
  if (stylesheet.isVersion1) writeNumbersPlainly(saxon);
  try {
    const params = {
      stylesheet: await saxon.getResource({ text: stylesheet.rewritten, type: 'xml', baseURI: STYLESHEET_URI }),
      source: await saxon.getResource({ text: xml ?? '<none/>', type: 'xml', baseURI: 'file:///input.xml' }),
      parameters: JSON.stringify(parameters),
    };
    const result = saxon.XPath.evaluate(xml === undefined ? COMPILE : TRANSFORM, null, { params });
    // A stylesheet that carries on without the file that it wanted gives a result that only looks right.
    if (refused) return { kind: 'closed' };
    const output = String(result ?? '');
    arithmetic.checkOutput(output);
    return arithmetic.tooLong ? { kind: 'digits', number: arithmetic.tooLong } : { kind: 'done', xml: output };
  } catch (error) {
    const fault = toXsltError(error);
    if (refused || fault.message.includes('non-file resources')) return { kind: 'closed', line: fault.line };
    if (error instanceof EvalError || fault.message.includes('ixsl:')) return { kind: 'script', line: fault.line };
    if (xml === undefined && fault.code === NO_SUCH_TEMPLATE) return { kind: 'done', xml: '' };
    if (fault.message.includes('Maximum call stack size')) return { kind: 'recursion' };
    if (fault.message.includes('Invalid string length')) return { kind: 'memory' };
    return fault;
  }
}

/** Saxon's compiler is a stylesheet too. Its errors carry its own line, and give the user's in words. */
function toXsltError(error: unknown): XsltError {
  const { xsltModule, xsltLineNr, errorObject } = Object(error) as Record<string, unknown>;
  const message = messageOf(error);
  const own = typeof xsltModule === 'string' && STYLESHEET_URI.endsWith(xsltModule);
  const line = Number(own ? xsltLineNr : PLACE.exec(`${message} ${errorObject}`)?.[1]);
  return {
    kind: 'fault',
    code: systemCodeOf(error).replace(/^Q\{.*\}/, ''),
    message: message.replace(PLACE, '').replace(/Q\{(?:http:\/\/www\.w3\.org\/2005\/xpath-functions)?\}/g, ''),
    line: line > 0 ? line : undefined,
  };
}

/** A mistake in an expression is told in the user's own words, not in the revised ones. */
async function outcomeOf(job: Job): Promise<Outcome> {
  const outcome = await run(job);
  const { text, rewritten: revised } = job.stylesheet;
  if (outcome.kind !== 'fault' || !outcome.message.startsWith('Static error') || text === revised) return outcome;
  const plain = await run({ stylesheet: { ...job.stylesheet, rewritten: text }, parameters: {} });
  return plain.kind === 'fault' ? plain : outcome;
}

parentPort?.postMessage(await outcomeOf(workerData as Job));
