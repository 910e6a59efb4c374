// The templates folder. A file appears in it whole or not at all.
import { createHash, randomUUID } from 'node:crypto';
import { constants, createReadStream, existsSync } from 'node:fs';
import { chmod, copyFile, link, mkdir, open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { folderOf, templateFiles } from '../config/template/load.js';
import type { Workspace } from '../config/workspace.js';
import { YAML_EXTENSION } from '../config/yaml-folder.js';
import { LadingError, messageOf } from '../core/errors.js';
import { quoted } from '../core/wording.js';
import type { Input } from '../sources/input/input.js';

const NAME = /^[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_ .-]{0,58}[\p{L}\p{M}\p{N}_])?$/u;
const PRIVATE = 0o600;

type Content = string | AsyncIterable<Buffer>;

export function checkNewName(workspace: Workspace, name: string): void {
  if (!NAME.test(name) || YAML_EXTENSION.test(name)) {
    throw new LadingError(
      `${quoted(name)} cannot name a template. Use up to 60 letters, digits, - and _, with no folder and no extension`,
    );
  }
  // Many file systems ignore case, and a workspace is often shared between them.
  const taken = templateFiles(workspace).find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (taken) throw new LadingError(`templates/${taken.file} already exists. Choose another name, or delete it first`);
}

/** The extension tells the format, so it is kept, unless it would pass the sample off as a template. */
export function sampleName(template: string, original: string, mark = ''): string {
  const extension = /(?:\.[a-z]\w{0,7}(?=\.gz$))?\.\w{1,8}$/i.exec(original)?.[0] ?? '.csv';
  return `${template}.sample${mark}${YAML_EXTENSION.test(extension) ? '.txt' : extension}`;
}

async function writeViaTempFile(path: string, content: Content, mode: number, place: (draft: string) => Promise<void>) {
  const draft = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    const handle = await open(draft, 'wx', mode);
    await writeFile(handle, content)
      .then(() => handle.sync())
      .finally(() => handle.close());
    await place(draft);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Unlike a rename, a link fails if the name is taken. A file system with no links gets a copy. */
function create(path: string, content: Content, mode = 0o666): Promise<void> {
  return writeViaTempFile(path, content, mode, (draft) =>
    link(draft, path).catch(() => copyFile(draft, path, constants.COPYFILE_EXCL)),
  );
}

async function digest(chunks: AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}

const cannotWrite = (file: string, error: unknown) =>
  error instanceof LadingError
    ? error
    : new LadingError(
        `Cannot write ${file}: ${messageOf(error)}. Check the folder, its permissions and the disk's space`,
      );

/** Adds a template and its sample, or neither. Gives the files as messages name them. */
export async function addTemplate(
  workspace: Workspace,
  name: string,
  text: string,
  sample?: { file: string; input: Input },
  mode?: number,
): Promise<string[]> {
  const folder = folderOf(workspace);
  let stored: string | undefined;
  try {
    await mkdir(folder, { recursive: true });
    if (sample) {
      const path = join(folder, sample.file);
      if (!existsSync(path)) {
        await create(path, sample.input.chunks(), PRIVATE);
        stored = path;
      } else if ((await digest(createReadStream(path))) !== (await digest(sample.input.chunks()))) {
        throw new LadingError(
          `templates/${sample.file} already holds another sample. Choose another name, or move it first`,
        );
      }
    }
    await create(join(folder, `${name}.yaml`), text, mode);
  } catch (error) {
    if (stored) await rm(stored, { force: true });
    throw cannotWrite(`templates/${name}.yaml`, error);
  }
  return [`${name}.yaml`, ...(sample ? [sample.file] : [])].map((file) => `templates/${file}`);
}

export async function replaceTemplate(path: string, shown: string, text: string): Promise<void> {
  try {
    const real = await realpath(path);
    const { mode } = await stat(real);
    await writeViaTempFile(real, text, PRIVATE, (draft) => chmod(draft, mode).then(() => rename(draft, real)));
  } catch (error) {
    throw cannotWrite(shown, error);
  }
}

/** Stores another sample for a template. It replaces none, since the template as it is saved may still name that. */
export async function addSample(workspace: Workspace, template: string, input: Input): Promise<string> {
  for (let count = 1; ; count++) {
    const file = sampleName(template, input.name, count > 1 ? `-${count}` : '');
    const path = join(folderOf(workspace), file);
    try {
      if (!existsSync(path)) await create(path, input.chunks(), PRIVATE);
      if ((await digest(createReadStream(path))) === (await digest(input.chunks()))) return file;
    } catch (error) {
      throw cannotWrite(`templates/${file}`, error);
    }
  }
}
