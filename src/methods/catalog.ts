// Finds methods by name, and checks their settings.

import { BUILT_IN_METHODS, isSameMethod } from '../config/method-names.js';
import { schemaIssues } from '../config/schema-issues.js';
import { LadingError, type Location } from '../core/errors.js';
import { suggestion } from '../core/names.js';
import { quoted } from '../core/wording.js';
import type { BuiltIn, Method, SettingsLocation } from './method.js';
import type { Plugins } from './plugins/plugins.js';
import type { MethodHandler } from './plugins/types.js';

export type Settings = Record<string, unknown>;

const LOADERS: Record<(typeof BUILT_IN_METHODS)[number], () => Promise<{ method: BuiltIn }>> = {
  'Document/Generate': () => import('./document.js'),
  'Message/Send': () => import('./message.js'),
  'Score/Calculate': () => import('./score.js'),
  'Workflow/Start': () => import('./workflow.js'),
  'Task/Create': () => import('./task.js'),
};

export const builtInNamed = (name: string) => BUILT_IN_METHODS.find((each) => isSameMethod(each, name));

/** Every method, with the names of its settings. The settings of a plugin's methods are not known. */
export async function listMethods(plugins: Plugins): Promise<{ name: string; settings?: string[] }[]> {
  const described = async (name: (typeof BUILT_IN_METHODS)[number]) => ({
    name,
    settings: Object.keys((await LOADERS[name]()).method.schema.shape),
  });
  return [
    ...(await Promise.all(BUILT_IN_METHODS.map(described))),
    ...[...plugins.methods.keys()].map((name) => ({ name })),
  ];
}

function pluginMethod(name: string, handler: MethodHandler, settings: Settings): Method {
  return {
    name,
    effect: 'outside',
    bind(view) {
      const { values } = view.all();
      return (row) => {
        const params = values(row);
        return async (context) => handler(params, { ...context, with: settings });
      };
    },
  };
}

/** Picks a method's settings from a `with` that the methods `sharers` have in common. Unknown ones stay, so that they are reported. */
export async function settingsFor(settings: Settings, name: string, sharers: string[]): Promise<Settings> {
  const keysOf = async (method: string) => {
    const found = builtInNamed(method);
    return found ? Object.keys((await LOADERS[found]()).method.schema.shape) : Object.keys(settings);
  };
  const [own, ...all] = await Promise.all([name, ...sharers].map(keysOf));
  return Object.fromEntries(
    Object.entries(settings).filter(([key]) => own?.includes(key) || !all.flat().includes(key)),
  );
}

/** `place` is where the template names the method. */
export async function openMethod(
  wanted: string,
  settings: Settings,
  plugins: Plugins,
  origin: SettingsLocation,
  place: Location,
): Promise<Method> {
  for (const [name, handler] of plugins.methods)
    if (isSameMethod(name, wanted)) return pluginMethod(name, handler, settings);
  const name = builtInNamed(wanted);
  if (!name) {
    const known = suggestion(wanted, [...plugins.methods.keys(), ...BUILT_IN_METHODS]);
    const message = `There is no method ${quoted(wanted)}.${known} Your own come from "plugins" in lading.yaml`;
    throw new LadingError('method_not_found', message, place);
  }
  const { schema, open } = (await LOADERS[name]()).method;
  const { data, error } = schema.safeParse(settings, { reportInput: true });
  if (error) {
    throw new LadingError(
      schemaIssues(schema, error).map(({ path, code, message }) => ({
        ...origin.locate(path[0]?.toString()),
        code,
        message: `In the "with" of ${name}, ${message}`,
      })),
    );
  }
  return { name, ...(await open(data, origin)) };
}
