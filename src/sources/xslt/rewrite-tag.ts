import type { SaxesTagNS } from 'saxes';
import { type Predicate, splitPattern } from './patterns.js';
import { rewriteValueTemplate, rewriteXPath } from './rewrite-xpath.js';

export const XSL = 'http://www.w3.org/1999/XSL/Transform';
/** The attributes of XSLT's own elements that hold XPath. */
export const EXPRESSIONS = 'select test match use use-when value count from group-by group-adjacent'.split(' ');

const ATTRIBUTE = /([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')/g;

/** An element's start tag as Saxon is to see it, on as many lines. `id` is unique in the stylesheet. */
export function rewriteTag(source: string, tag: SaxesTagNS, id: number, firstVersion: boolean): string {
  let functions = '';
  const revise = (name: string, value: string) => {
    if (tag.uri === XSL && ['template', 'key'].includes(tag.local) && name === 'match') {
      const { pattern, predicates } = splitPattern(value, id, firstVersion);
      functions = predicates.map((predicate) => declaration(predicate, tag)).join('');
      return pattern;
    }
    if (tag.uri !== XSL || !EXPRESSIONS.includes(name))
      return name.startsWith('xmlns') ? value : rewriteValueTemplate(value, firstVersion);
    // xsl:number too reads a node as NaN.
    return name === 'value' && firstVersion ? `number(${rewriteXPath(value)})` : rewriteXPath(value, firstVersion);
  };
  const revised = source.replace(ATTRIBUTE, (whole, name: string, equals: string, literal: string) => {
    const value = tag.attributes[name]?.value ?? '';
    const better = revise(name, value);
    return better === value ? whole : `${name}${equals}"${escaped(better)}"${literal.replace(/[^\r\n]/g, '')}`;
  });
  // Saxon forgets the stylesheet's version in xsl:key and xsl:attribute-set, so each instruction is told it again.
  const silent =
    firstVersion && tag.uri === XSL && !tag.attributes.version && EXPRESSIONS.some((name) => tag.attributes[name]);
  return functions + (silent ? revised.replace(/\/?>$/, ' version="1.0"$&') : revised);
}

function declaration({ name, context, xpath }: Predicate, tag: SaxesTagNS): string {
  const xsl = tag.prefix && `${tag.prefix}:`;
  const inherited = Object.values(tag.attributes)
    .filter((attribute) => /^(?:xmlns|xpath-default-namespace$|version$)/.test(attribute.name))
    .map((attribute) => ` ${attribute.name}="${escaped(attribute.value)}"`);
  const parameters = ['node', ...context].map((each) => `<${xsl}param name="lading.${each}"/>`);
  const body = `<${xsl}sequence select="$lading.node ! (${escaped(xpath)})"/>`;
  return `<${xsl}function name="${name}"${inherited.join('')}>${parameters.join('')}${body}</${xsl}function>`;
}

function escaped(value: string): string {
  return value.replace(/[&<"\t\r\n]/g, (character) => `&#${character.charCodeAt(0)};`);
}
