import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LadingError } from '../core/errors.js';
import { suggestion } from '../core/names.js';
import type { Remedy } from '../core/remedies.js';
import { quoted } from '../core/wording.js';
import type { Workspace } from './workspace.js';

export const YAML_EXTENSION = /\.ya?ml$/i;

/** A workspace's folder of YAML files of one kind, such as `templates/`. */
export class YamlFolder {
  constructor(
    readonly kind: 'template' | 'pipeline',
    /** The advice for a name that is not found, when the folder has no others to suggest. */
    readonly hintIfEmpty: string,
    readonly remedyIfEmpty?: Remedy,
  ) {}

  get notFoundCode() {
    return this.kind === 'template' ? 'template_not_found' : 'pipeline_not_found';
  }

  readonly folderOf = (workspace: Workspace): string => join(workspace.folder, `${this.kind}s`);

  readonly files = (workspace: Workspace): { name: string; file: string }[] => {
    const folder = this.folderOf(workspace);
    const files = existsSync(folder) ? readdirSync(folder).filter((file) => YAML_EXTENSION.test(file)) : [];
    return files.sort().map((file) => ({ name: file.replace(YAML_EXTENSION, ''), file }));
  };

  /** Finds one by its name in the workspace, or by its path. `shown` is how messages name it. */
  readonly find = (workspace: Workspace, nameOrPath: string): { path: string; shown: string } => {
    if ((/[\\/]/.test(nameOrPath) || YAML_EXTENSION.test(nameOrPath)) && existsSync(nameOrPath))
      return { path: resolve(nameOrPath), shown: nameOrPath };
    const files = this.files(workspace);
    const named = files.find(({ name, file }) => name === nameOrPath || file === nameOrPath);
    if (named) return { path: join(this.folderOf(workspace), named.file), shown: `${this.kind}s/${named.file}` };
    const others = suggestion(
      nameOrPath,
      files.map(({ name }) => name),
    );
    throw new LadingError(
      this.notFoundCode,
      `There is no ${this.kind} ${quoted(nameOrPath)}.${others || ` ${this.hintIfEmpty}`}`,
      { remedy: others ? undefined : this.remedyIfEmpty },
    );
  };
}
