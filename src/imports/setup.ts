import { parse } from 'node:path';
import { Stop } from '../problems.js';
import { type LoadedTemplate, loadTemplate } from '../template/load.js';
import { milliseconds } from '../workspace/duration.js';
import { type Connection, Workspace } from '../workspace/workspace.js';
import { checkOptions, type ImportOptions } from './options.js';

/** What a run goes by: its template with the options laid over it, and where it writes. */
export interface Setup {
  template: LoadedTemplate;
  connection: Connection;
  create: boolean;
  /** As it was written, and in milliseconds. */
  lockTimeout: { text: string; ms: number };
}

const given = <T extends object>(settings: T = {} as T) =>
  Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)) as Partial<T>;

export async function setUp(file: string, options: ImportOptions): Promise<Setup> {
  checkOptions(options);
  const workspace = await Workspace.open(options.workspace);
  const { template: name, table, blanks, round, lockTimeout } = options;
  const loaded: LoadedTemplate = name
    ? await loadTemplate(workspace, name)
    : { value: { records: [{ table: table ?? parse(file).name }] }, folder: workspace.folder, locate: () => ({}) };
  const connection = workspace.connection(options.to ?? loaded.value.connection, options.to ? '.' : loaded.folder);

  const namesNothing = !name && !table;
  if (namesNothing && (!(connection.embedded || options.create) || file === '-')) {
    throw new Stop('Say where the rows go: name a template with --template, or a table with --table');
  }
  const key = options.append ? [] : options.key;
  const value = {
    ...loaded.value,
    ...given({ blanks, round, lockTimeout }),
    source: { ...loaded.value.source, ...given(options.source) },
    records: loaded.value.records.map((record) => ({ ...record, ...given({ key }) })),
  };
  const text = value.lockTimeout ?? workspace.settings.value.lockTimeout ?? '10m';
  return {
    template: { ...loaded, value, locate: (path) => (key && path.includes('key') ? {} : loaded.locate(path)) },
    connection,
    create: Boolean(options.create) || namesNothing,
    lockTimeout: { text, ms: milliseconds(text) },
  };
}
