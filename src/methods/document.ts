// Document/Generate: a document for each row.
import { mkdir, realpath, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, extname, join, relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import { LadingError, messageOf, systemCodeOf } from '../core/errors.js';
import { quoted } from '../core/wording.js';
import { RowError } from '../mapping/rows/input-reader.js';
import { builtIn, type MethodEnvironment, type SettingsLocation, settingError, text } from './method.js';
import type { RowView, Validator } from './row-view.js';
import { loadFile, loadText } from './text/load.js';

/** What is kept with a row: where its document was written, and where the history has its copy. */
interface Output {
  file?: string;
  stored?: string;
}

const MAX_NAME_BYTES = 240;

const validateNamePart: Validator = (value) =>
  /[/\\\p{Cc}]|^\.+$/u.test(value) || (process.platform === 'win32' && /[<>:"|?*]/.test(value))
    ? 'cannot be part of the name of a file. Correct it, or name the file by another column'
    : undefined;

async function loadRenderer(
  file: string,
  origin: SettingsLocation,
): Promise<(view: RowView) => (row: number) => (() => Buffer | string) | RowError> {
  if (/\.docx$/i.test(file)) {
    const { WordTemplate } = await import('./text/word.js');
    const template = await loadFile(file, origin, (bytes) => new WordTemplate(bytes, basename(file)));
    return (view) => template.bind(view);
  }
  const template = await loadText(file, origin);
  return (view) => {
    const fill = template.bind(view);
    return (row) => {
      const content = fill(row);
      return content instanceof RowError ? content : () => content;
    };
  };
}

/** Writes atomically. A symbolic link at the path is replaced, and not followed. */
async function write(root: string, path: string, content: Buffer | string): Promise<void> {
  await mkdir(root, { recursive: true });
  let folder = await realpath(root);
  for (const name of relative(root, dirname(path)).split(sep).filter(Boolean)) {
    const inside = await mkdir(join(folder, name), { recursive: true }).then(() => realpath(join(folder, name)));
    if (!inside.startsWith(folder + sep)) throw new Error(`${quoted(name)} is a link to another folder`);
    folder = inside;
  }
  const partial = join(folder, `.${crypto.randomUUID()}.part`);
  try {
    await writeFile(partial, content, { flag: 'wx' });
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

export const method = builtIn({
  schema: z.strictObject({ template: text, to: text.optional() }),

  async open({ template, to }, origin) {
    const renderer = await loadRenderer(template, origin);
    const cut = to ? to.lastIndexOf('/', to.includes('{') ? to.indexOf('{') : undefined) + 1 : 0;
    const [root, rest] = [resolve(origin.folder, to?.slice(0, cut) ?? ''), to?.slice(cut)];
    if (rest === '' || rest?.split('/').includes('..'))
      throw settingError(origin, 'to', '"to" must be a folder and then the name of a file, as in ../out/{Code}.html');
    const shown = (path: string) => relative(origin.workspace.folder, path);
    /** The line that each file was written for. Some file systems ignore case in names. */
    const taken = new Map<string, number | undefined>();
    const nameOf = (file: string) => file.normalize().toLowerCase();
    let environment: MethodEnvironment | undefined;
    let count = 0;

    async function make(path: string | undefined, content: Buffer | string, line: number | undefined): Promise<Output> {
      const output: Output = {};
      if (path) {
        output.file = shown(path);
        if (taken.has(nameOf(output.file))) {
          const other = taken.get(nameOf(output.file));
          throw new Error(
            `${quoted(output.file)} is the document of ${other ? `line ${other}` : 'another record'}. Put a column in "to" that tells them apart`,
          );
        }
        await write(root, path, content).catch((error: unknown) => {
          const message = `Cannot write ${output.file}: ${messageOf(error)}. Check "to", and the folder's permissions and free space`;
          throw /^E(?:NOSPC|DQUOT|ROFS)$/.test(systemCodeOf(error))
            ? new LadingError('cannot_write_file', message)
            : new Error(message);
        });
        taken.set(nameOf(output.file), line);
      }
      if (environment?.folder) {
        const name = `${line ?? `${crypto.randomUUID().slice(0, 8)}-${++count}`}${extname(template.replace(/\.liquid$/i, ''))}`;
        const stored = join(environment.folder, 'documents', name);
        await write(dirname(stored), stored, content);
        output.stored = shown(stored);
      }
      return output;
    }

    return {
      effect: 'repeatable',
      async start(given) {
        environment = given;
        for (const [line, output] of given.earlier) {
          const file = (output as Output | undefined)?.file;
          if (typeof file === 'string') taken.set(nameOf(file), line);
        }
      },
      bind(view) {
        const fill = renderer(view);
        const nameFor = rest === undefined ? undefined : view.pattern(rest, "the document's name", validateNamePart);
        return (row) => {
          const name = nameFor?.(row);
          if (name instanceof RowError) return name;
          if (name?.split('/').some((part) => /^\.+$/.test(part) || Buffer.byteLength(part) > MAX_NAME_BYTES))
            return new RowError(`${quoted(name)} cannot be the name of a file. Name it by another column`);
          const content = fill(row);
          return content instanceof RowError ? content : ({ line }) => make(name && join(root, name), content(), line);
        };
      },
    };
  },
});
