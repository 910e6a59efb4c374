import { Stop } from '../problems.js';
import type { LoadedTemplate } from '../template/load.js';
import { type Parameter, parametersOf } from '../template/parameters.js';
import { milliseconds } from '../workspace/duration.js';
import type { Connection, Workspace } from '../workspace/workspace.js';
import type { ImportOptions } from './options.js';

/** What a run goes by: its template with the options laid over it, and where it writes. */
export interface Setup {
  template: LoadedTemplate;
  parameters: Parameter[];
  connection: Connection;
  /** As it was written, and in milliseconds. */
  lockTimeout: { text: string; ms: number };
}

const given = <T extends object>(settings: T = {} as T) =>
  Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)) as Partial<T>;

/** The template that `--table` stands for. */
export function plainTemplate(table: string, { folder }: Workspace): LoadedTemplate {
  return { value: { records: [{ table }] }, folder, locate: () => ({}) };
}

export function setUp(workspace: Workspace, loaded: LoadedTemplate, options: ImportOptions): Setup {
  const { blanks, round, lockTimeout } = options;
  const key = options.append ? [] : options.key;
  if (key && loaded.value.records.length !== 1) {
    throw new Stop('--key and --append are for a template of one record. Give each record its own "key"');
  }
  const placeOf = (name?: string) => loaded.locate(name === undefined ? ['parameters'] : ['parameters', name]);
  const { parameters, source } = parametersOf(loaded.value.parameters, placeOf, options.params);
  const value = {
    ...loaded.value,
    ...given({ blanks, round, lockTimeout }),
    source: { ...loaded.value.source, ...source, ...given(options.source) },
    records: loaded.value.records.map((record) => ({ ...record, ...given({ key }) })),
  };
  const text = value.lockTimeout ?? workspace.settings.value.lockTimeout ?? '10m';
  return {
    template: { ...loaded, value, locate: (path) => (key && path.includes('key') ? {} : loaded.locate(path)) },
    parameters,
    connection: options.to
      ? workspace.connection(options.to, '.')
      : workspace.connection(value.connection, loaded.folder, loaded.locate(['connection'])),
    lockTimeout: { text, ms: milliseconds(text) },
  };
}
