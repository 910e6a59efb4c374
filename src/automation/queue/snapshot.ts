// What a queued run keeps beside its file, so that a worker with only lading.yaml can do it as it was asked for.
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

const SECRET_SETTING = /(?:password|secret|token|api_?key)\w*["']?\s*:/i;
const MOST_CARRIED = 50 * 2 ** 20;

/** The path in a template of each setting that can name a file that the run reads. */
function companionsOf({ methods = [], statements = {} }: Template): string[][] {
  const invocations = [
    [],
    ...[...methods.keys()].map((i) => ['methods', String(i)]),
    ...Object.keys(statements).map((name) => ['statements', name]),
  ];
  const ofMethods = invocations.flatMap((path) => ['template', 'matrix'].map((name) => [...path, 'with', name]));
  return [...FILE_SETTINGS.map((name) => ['source', name]), ['matrix'], ['workflow', 'matrix'], ...ofMethods];
}

interface Order {
  options: ImportOptions;
  /** `folder` starts at the workspace. A companion's bytes are in base64. */
  template?: {
    text: string;
    shown: string;
    folder: string;
    companions: { setting: string[]; name: string; bytes: string }[];
  };
}

const settingAt = (value: unknown, path: string[]) =>
  path.reduce((inner, key) => (inner as Record<string, unknown> | undefined)?.[key], value);

/** `--to` as a worker can be told it, since the history keeps no password. */
function destinationOf(workspace: Workspace, connection: Connection): string {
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
    'A queued run cannot keep a password. Put the URL under "connections" in lading.yaml, and give its name',
  );
}

async function snapshotOf(
  workspace: Workspace,
  path: string,
  shown: string,
  { value }: LoadedTemplate,
): Promise<Order['template']> {
  const text = await readFile(path, 'utf8');
  // One that may hold a password stays where it is, and the worker reads it there.
  if (redact(text) !== text || SECRET_SETTING.test(text)) return undefined;
  const companions = [];
  for (const setting of companionsOf(value)) {
    const name = settingAt(value, setting);
    if (typeof name !== 'string') continue;
    const file = resolve(dirname(path), name);
    const found = await stat(file).catch(() => undefined);
    if (found?.isFile() && found.size <= MOST_CARRIED)
      companions.push({ setting, name, bytes: await readFile(file, 'base64') });
  }
  return { text, shown, folder: relative(workspace.folder, dirname(path)), companions };
}

/** What was detected or worked out now holds for the worker too. */
export async function orderOf(
  workspace: Workspace,
  { setup, template, create }: TemplateChoice,
  options: ImportOptions,
): Promise<Order> {
  const { workspace: _, signal, onProgress, async, queue, to, source, ...rest } = options;
  const given = {
    ...rest,
    create,
    source: resolveSourcePaths(source),
    to: to && destinationOf(workspace, setup.connection),
  };
  if (template === undefined) return { options: { ...given, table: setup.template.value.records[0]?.table } };
  const { path, shown } = findTemplate(workspace, template);
  return {
    options: { ...given, template: shown === template ? path : template },
    template: await snapshotOf(workspace, path, shown, setup.template),
  };
}

/** Gives nothing if the run's files are not here. With `isMended`, the workspace's template of that name, if it has one, comes first. */
export async function openOrder(
  workspace: Workspace,
  run: RunFolder,
  isMended = false,
): Promise<{ options: ImportOptions; template?: LoadedTemplate } | undefined> {
  const order = await run.load<Order>('order');
  const name = order?.options.template;
  // If it cannot be read, the run says why.
  const current =
    name !== undefined && (isMended || !order?.template)
      ? await loadTemplate(workspace, name).catch(() => undefined)
      : undefined;
  if (current || !order?.template) return order && { options: order.options, template: current };
  const { text, shown, companions } = order.template;
  const folder = resolve(workspace.folder, order.template.folder);
  const unpack = async (path: string, content: string | Buffer) => {
    const file = join(run.path, 'template', path);
    await mkdir(dirname(file), { recursive: true });
    // The shares of one run may be at this together.
    const draft = `${file}.${randomUUID()}.part`;
    await writeFile(draft, content);
    await rename(draft, file);
    return file;
  };
  const template = { ...(await readYaml(await unpack('template.yaml', text), shown, templateSchema)), folder };
  for (const { setting, name, bytes } of companions) {
    const local = resolve(folder, name);
    if (existsSync(local) && (await readFile(local, 'base64')) === bytes) continue;
    const holder = settingAt(template.value, setting.slice(0, -1)) as Record<string, string> | undefined;
    const key = setting.at(-1) ?? '';
    if (holder?.[key] === name)
      holder[key] = await unpack(join(...setting, basename(name)), Buffer.from(bytes, 'base64'));
  }
  return { options: order.options, template };
}
