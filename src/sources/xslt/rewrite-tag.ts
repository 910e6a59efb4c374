import type { SaxesTagNS } from 'saxes';
import { type Predicate, splitPattern } from './patterns.js';
import { rewriteValueTemplate, rewriteXPath } from './rewrite-xpath.js';

export const XSL = 'http://www.w3.org/1999/XSL/Transform';
/** The attributes of XSLT's own elements that hold XPath. */
export const EXPRESSIONS = 'select test match use use-when value count from group-by group-adjacent'.split(' ');

const ATTRIBUTE = /([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')/g;

/** Rewrites a start tag for Saxon, and keeps its number of lines. `id` is unique in the stylesheet. */
export function rewriteTag(source: string, tag: SaxesTagNS, id: number, isVersion1: boolean): string {
  let functions = '';
  const rewriteAttribute = (name: string, value: string) => {
    if (tag.uri === XSL && ['template', 'key'].includes(tag.local) && name === 'match') {
      const { pattern, predicates } = splitPattern(value, id, isVersion1);
      functions = predicates.map((predicate) => declaration(predicate, tag)).join('');
      return pattern;
    }
    if (tag.uri !== XSL || !EXPRESSIONS.includes(name))
      return name.startsWith('xmlns') ? value : rewriteValueTemplate(value, isVersion1);
    // xsl:number too reads a node as NaN.
    return name === 'value' && isVersion1 ? `number(${rewriteXPath(value)})` : rewriteXPath(value, isVersion1);
  };
  const rewritten = source.replace(ATTRIBUTE, (whole, name: string, equals: string, literal: string) => {
    const value = tag.attributes[name]?.value ?? '';
    const newValue = rewriteAttribute(name, value);
    return newValue === value ? whole : `${name}${equals}"${escaped(newValue)}"${literal.replace(/[^\r\n]/g, '')}`;
  });
  // Saxon forgets the stylesheet's version inside xsl:key and xsl:attribute-set, so each instruction repeats it.
  const needsVersion =
    isVersion1 && tag.uri === XSL && !tag.attributes.version && EXPRESSIONS.some((name) => tag.attributes[name]);
  return functions + (needsVersion ? rewritten.replace(/\/?>$/, ' version="1.0"$&') : rewritten);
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
