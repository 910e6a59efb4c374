// Stores and deletes samples beside the templates, for API users, who cannot reach the folder.
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { PIPELINES } from '../../config/pipeline/load.js';
import { folderOf, TEMPLATES } from '../../config/template/load.js';
import { Workspace } from '../../config/workspace.js';
import { YAML_EXTENSION } from '../../config/yaml-folder.js';
import { addSample } from '../folder.js';
import { completed, failed } from '../result.js';
import { withInput } from '../with-input.js';

/** Returns, as `sample`, the file name that the template must refer to. It never throws. */
export async function storeSample({ name, file }: { name: string; file: string }) {
  try {
    const sample = await withInput(file, async (input) => addSample(await Workspace.open(), name, input));
    return { ...completed([`templates/${sample}`]), sample };
  } catch (error) {
    return failed(error);
  }
}

/** Deletes the samples that were stored under a template's name, unless a template or a pipeline mentions them. */
export async function deleteSamples(name: string) {
  try {
    const workspace = await Workspace.open();
    const texts = await Promise.all(
      [TEMPLATES, PIPELINES].flatMap((folder) =>
        folder.files(workspace).map(({ file }) => readFile(join(folder.folderOf(workspace), file), 'utf8')),
      ),
    );
    const isStored = (file: string) =>
      file.startsWith(name) &&
      /^\.sample(?:-\d+)?\.\w+(?:\.gz)?$/i.test(file.slice(name.length)) &&
      !YAML_EXTENSION.test(file);
    const files = (await readdir(folderOf(workspace))).filter(
      (file) => isStored(file) && !texts.some((text) => text.includes(file)),
    );
    for (const file of files) await rm(join(folderOf(workspace), file), { force: true });
    return completed(files.map((file) => `templates/${file}`));
  } catch (error) {
    return failed(error);
  }
}
