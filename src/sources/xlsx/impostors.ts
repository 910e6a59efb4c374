// Names the files that are taken for workbooks, since each has its own remedy.
import { getBOMEncoding } from '@exodus/bytes/encoding.js';
import { type Bytes, bytesAt } from './bytes.js';
import { Fault, SAVE_AGAIN } from './faults.js';

const OLE = '\xd0\xcf\x11\xe0';
const SEARCH_BYTES = 1 << 20;
const ENCRYPTED_STREAMS = ['EncryptedPackage', 'EncryptionInfo'].map((name) => Buffer.from(name, 'utf16le'));
const OPEN_AND_SAVE = 'Open it in Excel and save it as an Excel workbook (.xlsx) or as CSV';

export const encrypted = () =>
  new Fault('is encrypted', 'Open it in Excel with its password, remove the protection and save it again');

export const binaryWorkbook = () => new Fault('is a binary workbook (.xlsb)', OPEN_AND_SAVE);

/** The directory of an OLE container can lie anywhere in it, and spells its names in UTF-16. */
async function hasEncryptedStream(file: Bytes): Promise<boolean> {
  for (let position = 0; position < file.size; position += SEARCH_BYTES) {
    const bytes = await bytesAt(file, position, SEARCH_BYTES + 64);
    if (ENCRYPTED_STREAMS.some((name) => bytes.includes(name))) return true;
  }
  return false;
}

export async function refuseUnlessZip(file: Bytes): Promise<void> {
  const head = await bytesAt(file, 0, 4096);
  const start = head.toString('latin1');
  if (start === '') throw new Fault('is empty', 'Get a new copy');
  if (/^PK[^\t-~]/.test(start)) return;
  if (start.startsWith(OLE)) {
    if (await hasEncryptedStream(file)) throw encrypted();
    throw new Fault('is an old Excel workbook (.xls), or another Office file of that age', OPEN_AND_SAVE);
  }

  const text = getBOMEncoding(head) ? start.replace(/^[\x80-\xff]+|\0/g, '') : start;
  if (text.includes('urn:schemas-microsoft-com:office:spreadsheet') && !/<html/i.test(text))
    throw new Fault('is an XML Spreadsheet 2003, not an .xlsx workbook', OPEN_AND_SAVE);
  if (/^(\s*<|MIME-Version)/.test(text) && /<(!doctype html|html|table|body)\b/i.test(text))
    throw new Fault('is a web page (HTML), not a workbook', `If it is the right download: ${OPEN_AND_SAVE}`);
  if (/^\s*</.test(text)) throw new Fault('is XML, not a workbook', 'Name it .xml, or set source.format to xml');
  if (!/[^\t-\r -\xff]|^%PDF-/.test(text))
    throw new Fault('is text, not a workbook', 'If it is CSV, name it .csv or set source.format to csv');
  throw new Fault('is not an .xlsx workbook', SAVE_AGAIN);
}

/** Tells what a zip archive without a workbook is, by the names of its parts in lower case. */
export function otherArchive(names: string[]): Fault {
  if (names.includes('content.xml') && names.includes('mimetype'))
    return new Fault('is an OpenDocument file (.ods), not an .xlsx workbook', SAVE_AGAIN);
  if (names.some((name) => /\.iwa$|(^|\/)index\.zip$/.test(name)))
    return new Fault('is an Apple Numbers file', 'In Numbers, export it to Excel or CSV');
  if (names.includes('xl/workbook.bin')) return binaryWorkbook();
  return new Fault('is a zip archive, but not a workbook', 'If the data is inside it, unpack it and import that file');
}
