import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { BUILT_IN_METHODS, isSameMethod, METHOD_NAME } from '../../config/method-names.js';
import type { Workspace } from '../../config/workspace.js';
import { type Issue, LadingError, type Location, messageOf } from '../../core/errors.js';
import { looseName, suggestion } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import { unlessStalled } from './stalls.js';
import type { Lading, Listener, MethodHandler } from './types.js';

/** A path starts at the workspace. Any other name is that of a package installed there. */
function fileOf(name: string, folder: string): string {
  if (existsSync(resolve(folder, name))) return resolve(folder, name);
  try {
    return createRequire(join(folder, 'lading.yaml')).resolve(name);
  } catch {
    throw new Error('there is no such file or package. A path starts at the workspace');
  }
}

/** The methods and listeners that a workspace's plugins add. */
export class Plugins {
  readonly methods = new Map<string, MethodHandler>();
  readonly #listeners: { subject: string; listener: Listener; name: string; place: Location }[] = [];
  /** Where the plugin that is being loaded is named. */
  #place: Location = {};

  static async load({ settings, folder }: Workspace): Promise<Plugins> {
    const plugins = new Plugins();
    for (const [i, name] of (settings.value.plugins ?? []).entries()) {
      plugins.#place = settings.locate(['plugins', i]);
      try {
        const { default: plugin } = await unlessStalled(() => import(pathToFileURL(fileOf(name, folder)).href));
        if (typeof plugin !== 'function') throw new Error('it must have "export default (lading) => { … }"');
        await unlessStalled(() => plugin(plugins.#api));
      } catch (error) {
        const message = `The plugin ${quoted(name)} cannot be loaded: ${messageOf(error)}`;
        throw new LadingError('plugin_failed', message, plugins.#place);
      }
    }
    return plugins;
  }

  /** Those that listen to any of a record's names, in the order in which they were added. */
  listenersOf(names: string[]): Listener[] {
    const subjects = names.map(looseName);
    return this.#listeners.flatMap(({ subject, listener }) => (subjects.includes(subject) ? listener : []));
  }

  /** A warning for each listener whose subject is none of these names. */
  unusedListeners(names: string[]): Issue[] {
    const subjects = new Set(names.map(looseName));
    return this.#listeners
      .filter(({ subject }) => !subjects.has(subject))
      .map(({ name, place }) => ({
        ...place,
        code: 'setting_unused',
        message: `The listener ${quoted(`${name}/Save`)} is never called, since it names no table and no record of the template.${suggestion(name, names)}`,
      }));
  }

  readonly #api: Lading = {
    method: (name, handler) => {
      if (!METHOD_NAME.test(name) || typeof handler !== 'function')
        throw new Error('lading.method takes a name such as "Contact/Greet", and a function');
      if ([...BUILT_IN_METHODS, ...this.methods.keys()].some((other) => isSameMethod(other, name)))
        throw new Error(`there is a method ${name} already. Give it another name`);
      this.methods.set(name, handler);
    },
    listen: (name, listener) => {
      const [, subject] = /^(.+)\/save$/i.exec(name) ?? [];
      if (subject === undefined || typeof listener !== 'function')
        throw new Error('lading.listen takes a name such as "contacts/Save", and a function');
      this.#listeners.push({ subject: looseName(subject), listener, name: subject, place: this.#place });
    },
  };
}
