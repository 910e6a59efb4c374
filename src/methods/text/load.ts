import { readFile } from 'node:fs/promises';
import { basename, dirname, resolve } from 'node:path';
import { messageOf, systemCodeOf } from '../../core/errors.js';
import { quoted } from '../../core/wording.js';
import { type SettingsLocation, settingError } from '../method.js';
import { markupOf, TextTemplate } from './liquid.js';

/** Reads the file of the setting `template`, and parses it. */
export async function loadFile<T>(
  file: string,
  origin: SettingsLocation,
  parse: (bytes: Buffer, path: string) => T,
): Promise<T> {
  const path = resolve(origin.folder, file);
  try {
    return parse(await readFile(path), path);
  } catch (error) {
    const cause = systemCodeOf(error) === 'ENOENT' ? `there is no ${path}. Check the path` : messageOf(error);
    throw settingError(origin, 'template', `The template ${quoted(file)} cannot be used: ${cause}`);
  }
}

export const loadText = (file: string, origin: SettingsLocation) =>
  loadFile(file, origin, (bytes, path) => {
    const source = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    return new TextTemplate(source, basename(file), markupOf(file), dirname(path));
  });

/** For a template that is written in a setting. */
export function inlineText(source: string, setting: string, origin: SettingsLocation): TextTemplate {
  try {
    return new TextTemplate(source, `the ${setting}`, 'text', origin.folder);
  } catch (error) {
    throw settingError(origin, setting, `"${setting}" is malformed: ${messageOf(error)}`);
  }
}
