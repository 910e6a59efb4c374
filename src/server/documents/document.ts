// A template's or a pipeline's file, as an editor reads and saves it.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Workspace } from '../../config/workspace.js';
import { YAML_EXTENSION, type YamlFolder } from '../../config/yaml-folder.js';
import { LadingError, messageOf } from '../../core/errors.js';
import { quoted } from '../../core/wording.js';
import { hashOf } from '../auth/tokens.js';
import { HttpError, rethrowAs } from '../http/errors.js';
import { requireName } from '../options.js';
import { validateReferences } from './references.js';
import { hideSecrets, restoreSecrets } from './secrets.js';

const NAME = /^[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_ .-]{0,58}[\p{L}\p{M}\p{N}_])?$/u;

/** A file as a request may see it, with its secrets hidden. */
type DocumentText = { name: string; text: string; version: string };

const versionOf = (text: string) => hashOf(hideSecrets(text)).slice(0, 16);

/** Its methods do not yield, so that no other request gets between the look at a version and the write. */
export class Document {
  readonly #path: string;
  readonly #text: string | undefined;
  /** How messages name it. */
  readonly displayPath: string;

  constructor(
    readonly workspace: Workspace,
    readonly shelf: YamlFolder,
    readonly name: string,
  ) {
    const files = shelf.files(workspace);
    const found = files.find((each) => each.name === name)?.file;
    const isTaken = files.some((each) => each.name.toLowerCase() === name.toLowerCase());
    if (!found && (!NAME.test(name) || YAML_EXTENSION.test(name) || isTaken))
      throw new HttpError(
        400,
        `${quoted(name)} cannot name a ${shelf.kind}. Use up to 60 letters, digits, - and _, that differ from every other name by more than case`,
      );
    const file = found ?? `${name}.yaml`;
    this.#path = join(shelf.folderOf(workspace), file);
    this.displayPath = `${shelf.kind}s/${file}`;
    this.#text = found && readFileSync(this.#path, 'utf8');
  }

  /** Gives the name, if the workspace has it. */
  static requireName(workspace: Workspace, shelf: YamlFolder, name: string): string {
    try {
      return requireName(shelf.files(workspace), shelf.kind, name);
    } catch (error) {
      return rethrowAs(404)(error);
    }
  }

  read(): DocumentText {
    const text = this.#text ?? '';
    return { name: this.name, text: hideSecrets(text), version: versionOf(text) };
  }

  /** `version` is the one that was read, and none for a new file. */
  save(text: string, version: string | undefined): DocumentText {
    this.#refuseChange(version);
    const path = this.#text === undefined ? this.#path : realpathSync(this.#path);
    const draft = this.#draft(text, dirname(path));
    renameSync(draft, path);
    return new Document(this.workspace, this.shelf, this.name).read();
  }

  /** Saves its text under a new name. What it names, and its secrets, are the server's own, so they may stay. */
  copy(name: string, change: (text: string) => string): DocumentText {
    const copy = new Document(this.workspace, this.shelf, name);
    if (copy.#text !== undefined) throw new HttpError(409, `${copy.displayPath} exists already. Choose another name`);
    writeFileSync(copy.#path, change(this.#text ?? ''), { flag: 'wx', mode: statSync(this.#path).mode });
    return new Document(this.workspace, this.shelf, name).read();
  }

  remove(version: string | undefined): void {
    if (version !== undefined) this.#refuseChange(version);
    rmSync(this.#path);
  }

  /** Lets `work` try a text that is not saved, from a hidden file beside the real one. With no text, it gets the saved one. */
  async withDraft<Result extends object>(
    text: string | undefined,
    work: (path: string) => Promise<Result>,
  ): Promise<Result> {
    if (text === undefined) Document.requireName(this.workspace, this.shelf, this.name);
    const draft = text === undefined ? undefined : this.#draft(text, dirname(this.#path));
    // A path tells a template from a pipeline of the same name. It starts at the workspace, as a runner's do.
    const path = draft ? `${this.shelf.kind}s/${basename(draft)}` : this.displayPath;
    const result = await work(path).finally(() => draft && rmSync(draft, { force: true }));
    return JSON.parse(JSON.stringify(result), (key, value) =>
      value === path ? (key === 'file' ? this.displayPath : this.name) : value,
    );
  }

  #refuseChange(version: string | undefined): void {
    if (version === (this.#text === undefined ? undefined : versionOf(this.#text))) return;
    const cause =
      version === undefined
        ? 'exists already'
        : `was ${this.#text === undefined ? 'deleted' : 'changed'} since you read it`;
    throw new HttpError(409, `${this.displayPath} ${cause}. Read it again, and send its "version" with your change`);
  }

  #draft(given: string, folder: string): string {
    const text = restoreSecrets(given, this.#text ?? '');
    validateReferences(text, this.#text ?? '', this.workspace.settings.value.allowHosts);
    const draft = join(folder, `.${randomUUID()}.tmp`);
    try {
      mkdirSync(folder, { recursive: true });
      writeFileSync(draft, text, { flush: true, mode: statSync(this.#path, { throwIfNoEntry: false })?.mode });
      return draft;
    } catch (error) {
      rmSync(draft, { force: true });
      throw new LadingError(
        `Cannot write ${this.displayPath}: ${messageOf(error)}. Check the folder's permissions and the disk's space`,
      );
    }
  }
}
