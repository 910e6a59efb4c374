import type { SourceSettings } from '../../config/schemas/source.js';
import type { Source } from '../source.js';
import { openTree, type TextDocument } from '../tree/source.js';
import { xmlParser } from './events.js';
import { IMPORT_ROOT, openImportXml } from './import.js';
import { xmlSyntax } from './syntax.js';

async function rootOf({ name, text }: TextDocument): Promise<string | undefined> {
  let root: string | undefined;
  const open = (element: string) => {
    root ??= element;
  };
  const parser = xmlParser(name, { open, text() {}, close() {} });
  for await (const [piece] of text()) {
    parser.push(piece);
    if (root !== undefined) break;
  }
  return root;
}

export async function openXml(
  document: TextDocument,
  { path, trim = true }: SourceSettings,
  expected: string[],
): Promise<Source> {
  const isImport = path === undefined && (await rootOf(document)) === IMPORT_ROOT;
  return isImport ? openImportXml(document, trim) : openTree(document, xmlSyntax(trim), path, expected);
}

/** Refuses a document that is malformed, or that declares entities, before a library is given it. */
export async function checkWellFormed({ name, text }: TextDocument): Promise<void> {
  const parser = xmlParser(name, { open() {}, text() {}, close() {} });
  for await (const [piece] of text()) parser.push(piece);
  parser.end();
}

export async function validateDocument(document: TextDocument, xsd: { path: string; shown: string }): Promise<void> {
  await checkWellFormed(document);
  async function* text() {
    for await (const [piece] of document.text()) yield piece;
  }
  await (await import('./xsd.js')).validate(document.name, text(), xsd, document.signal);
}
