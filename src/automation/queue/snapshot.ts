// The options and template that a queued run stores beside its file, so that a worker needs only lading.yaml.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { FILE_SETTINGS } from '../../config/schemas/source.js';
import { findTemplate, type LoadedTemplate, loadTemplate } from '../../config/template/load.js';
import { type Template, templateSchema } from '../../config/template/schema.js';
import type { Connection, Workspace } from '../../config/workspace.js';
import { readYaml } from '../../config/yaml-file.js';
import { LadingError } from '../../core/errors.js';
import { redact } from '../../core/secrets.js';
import { addressOf, withoutSecrets } from '../../history/address.js';
import type { RunFolder } from '../../history/files/run-folder.js';
import type { ImportOptions } from '../../run/options.js';
import type { TemplateChoice } from '../../run/prepare/choose-template.js';
import { resolveSourcePaths } from '../../run/prepare/setup.js';

/** The name of the snapshot in the run's folder. */
export const SNAPSHOT_FILE = 'order';

const SECRET_SETTING = /(?:password|secret|token|api_?key)\w*["']?\s*:/i;
const MAX_COMPANION_BYTES = 50 * 2 ** 20;

/** The path in a template of each setting that can name a file that the run reads. */
function fileSettingsOf({ methods = [], statements = {} }: Template): string[][] {
  const invocations = [
    [],
    ...[...methods.keys()].map((i) => ['methods', String(i)]),
    ...Object.keys(statements).map((name) => ['statements', name]),
  ];
  const ofMethods = invocations.flatMap((path) => ['template', 'matrix'].map((name) => [...path, 'with', name]));
  return [...FILE_SETTINGS.map((name) => ['source', name]), ['matrix'], ['workflow', 'matrix'], ...ofMethods];
}

interface RunSnapshot {
  options: ImportOptions;
  /** `folder` is relative to the workspace. `companions` are the files that the template names, in base64. */
  template?: {
    text: string;
    shown: string;
    folder: string;
    companions: { setting: string[]; name: string; bytes: string }[];
  };
}

const settingAt = (value: unknown, path: string[]) =>
  path.reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], value);

/** The option `to` in a form that can be stored, since the history keeps no password. */
function storableTarget(workspace: Workspace, connection: Connection): string {
  const address = addressOf(connection);
  if (connection.name) return connection.name;
  if (address?.startsWith('sqlite:')) return address;
  if (address && withoutSecrets(connection.url) === new URL(connection.url).href) return connection.url;
  const isSame = (name: string) => {
    try {
      return workspace.connection(name, '.').url === connection.url;
    } catch {
      return false;
    }
  };
  const name = Object.keys(workspace.settings.value.connections ?? {}).find(isSame);
  if (name !== undefined) return name;
  throw new LadingError(
    'invalid_connection',
    'A queued run cannot keep a password. Put the URL under "connections" in lading.yaml, and give its name',
  );
}

async function snapshotTemplate(
  workspace: Workspace,
  path: string,
  shown: string,
  { value }: LoadedTemplate,
): Promise<RunSnapshot['template']> {
  const text = await readFile(path, 'utf8');
  // A template that may hold a password is not copied. The worker reads it from its own workspace.
  if (redact(text) !== text || SECRET_SETTING.test(text)) return undefined;
  const companions = [];
  for (const setting of fileSettingsOf(value)) {
    const name = settingAt(value, setting);
    if (typeof name !== 'string') continue;
    const file = resolve(dirname(path), name);
    const found = await stat(file).catch(() => undefined);
    if (found?.isFile() && found.size <= MAX_COMPANION_BYTES)
      companions.push({ setting, name, bytes: await readFile(file, 'base64') });
  }
  return { text, shown, folder: relative(workspace.folder, dirname(path)), companions };
}

/** Includes what was detected, such as the template, so that the worker does not detect it again. */
export async function takeSnapshot(
  workspace: Workspace,
  { setup, template, create }: TemplateChoice,
  options: ImportOptions,
): Promise<RunSnapshot> {
  const { workspace: _, signal, onProgress, async, queue, to, source, ...rest } = options;
  const given = {
    ...rest,
    create,
    source: resolveSourcePaths(source),
    to: to && storableTarget(workspace, setup.connection),
  };
  if (template === undefined) return { options: { ...given, table: setup.template.value.records[0]?.table } };
  const { path, shown } = findTemplate(workspace, template);
  return {
    options: { ...given, template: shown === template ? path : template },
    template: await snapshotTemplate(workspace, path, shown, setup.template),
  };
}

/**
 * Gives nothing if the run's files are not on this machine. With `preferCurrentTemplate`, the workspace's template of
 * that name replaces the stored one.
 */
export async function openSnapshot(
  workspace: Workspace,
  run: RunFolder,
  preferCurrentTemplate = false,
): Promise<{ options: ImportOptions; template?: LoadedTemplate } | undefined> {
  const snapshot = await run.load<RunSnapshot>(SNAPSHOT_FILE);
  const name = snapshot?.options.template;
  // If the template cannot be loaded here, the run tries again and reports the error.
  const current =
    name !== undefined && (preferCurrentTemplate || !snapshot?.template)
      ? await loadTemplate(workspace, name).catch(() => undefined)
      : undefined;
  if (current || !snapshot?.template) return snapshot && { options: snapshot.options, template: current };
  const { text, shown, companions } = snapshot.template;
  const folder = resolve(workspace.folder, snapshot.template.folder);
  const unpack = async (path: string, content: string | Buffer) => {
    const file = join(run.path, 'template', path);
    await mkdir(dirname(file), { recursive: true });
    // Several shares of one run may unpack the same file at once.
    const temporary = `${file}.${randomUUID()}.part`;
    await writeFile(temporary, content);
    await rename(temporary, file);
    return file;
  };
  const template = { ...(await readYaml(await unpack('template.yaml', text), shown, templateSchema)), folder };
  for (const { setting, name, bytes } of companions) {
    const local = resolve(folder, name);
    if (existsSync(local) && (await readFile(local, 'base64')) === bytes) continue;
    const parent = settingAt(template.value, setting.slice(0, -1)) as Record<string, string> | undefined;
    const key = setting.at(-1) ?? '';
    if (parent?.[key] === name)
      parent[key] = await unpack(join(...setting, basename(name)), Buffer.from(bytes, 'base64'));
  }
  return { options: snapshot.options, template };
}
