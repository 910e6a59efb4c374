// Writes files to the templates folder. Each file appears complete or not at all.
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

/** Whether a template or a pipeline can have this name. */
export const isValidName = (name: string) => NAME.test(name) && !YAML_EXTENSION.test(name);

export function checkNewName(workspace: Workspace, name: string): void {
  if (!isValidName(name)) {
    throw new LadingError(
      'invalid_option',
      `${quoted(name)} is not a valid name for a template. Use up to 60 letters, digits, - and _, with no folder and no extension`,
    );
  }
  // Many file systems ignore case, and a workspace is often shared between them.
  const taken = templateFiles(workspace).find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (taken)
    throw new LadingError(
      'already_exists',
      `templates/${taken.file} already exists. Choose another name, or delete it first`,
    );
}

/** The sample keeps its extension, which gives the format, unless that would make it look like a template. */
export function sampleName(template: string, original: string, suffix = ''): string {
  const extension = /(?:\.[a-z]\w{0,7}(?=\.gz$))?\.\w{1,8}$/i.exec(original)?.[0] ?? '.csv';
  return `${template}.sample${suffix}${YAML_EXTENSION.test(extension) ? '.txt' : extension}`;
}

async function writeViaTempFile(
  path: string,
  content: Content,
  mode: number,
  publish: (tempPath: string) => Promise<void>,
) {
  const tempPath = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    const handle = await open(tempPath, 'wx', mode);
    await writeFile(handle, content)
      .then(() => handle.sync())
      .finally(() => handle.close());
    await publish(tempPath);
  } finally {
    await rm(tempPath, { force: true });
  }
}

/** A hard link fails if the name is taken, unlike a rename. A file system with no hard links gets a copy. */
function create(path: string, content: Content, mode = 0o666): Promise<void> {
  return writeViaTempFile(path, content, mode, (tempPath) =>
    link(tempPath, path).catch(() => copyFile(tempPath, path, constants.COPYFILE_EXCL)),
  );
}

async function digest(chunks: AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest('hex');
}

export const writeError = (file: string, error: unknown) =>
  error instanceof LadingError
    ? error
    : new LadingError(
        'workspace_not_writable',
        `Cannot write ${file}: ${messageOf(error)}. Check the folder, its permissions and the disk's space`,
      );

/** Adds a template and its sample, or neither. Returns their paths from the workspace. */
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
          'already_exists',
          `templates/${sample.file} already holds another sample. Choose another name, or move it first`,
        );
      }
    }
    await create(join(folder, `${name}.yaml`), text, mode);
  } catch (error) {
    if (stored) await rm(stored, { force: true });
    throw writeError(`templates/${name}.yaml`, error);
  }
  return [`${name}.yaml`, ...(sample ? [sample.file] : [])].map((file) => `templates/${file}`);
}

export async function replaceTemplate(path: string, shown: string, text: string): Promise<void> {
  try {
    const real = await realpath(path);
    const { mode } = await stat(real);
    await writeViaTempFile(real, text, PRIVATE, (tempPath) => chmod(tempPath, mode).then(() => rename(tempPath, real)));
  } catch (error) {
    throw writeError(shown, error);
  }
}

/** Stores another sample for a template. It never replaces one, because the saved template may still refer to it. */
export async function addSample(workspace: Workspace, template: string, input: Input): Promise<string> {
  for (let count = 1; ; count++) {
    const file = sampleName(template, input.name, count > 1 ? `-${count}` : '');
    const path = join(folderOf(workspace), file);
    try {
      if (!existsSync(path)) await create(path, input.chunks(), PRIVATE);
      if ((await digest(createReadStream(path))) === (await digest(input.chunks()))) return file;
    } catch (error) {
      throw writeError(`templates/${file}`, error);
    }
  }
}
