// The library loads only when a command runs, which keeps `lading --help` quick.
import { createRequire } from 'node:module';

export const library = () => import('../index.js');

/** Loading is most of a small import's time, and `require` loads a few hundred modules a sixth faster than `import`. */
async function loadQuickly<Module>(path: string): Promise<Module> {
  // Under a TypeScript loader, `require` would load a second copy of each module.
  const canRequire = process.features.require_module && import.meta.url.endsWith('.js');
  return canRequire ? createRequire(import.meta.url)(path) : import(path);
}

export const importFunctions = () => loadQuickly<typeof import('../automation/imports.js')>('../automation/imports.js');

export const optionChecks = () => loadQuickly<typeof import('../run/options.js')>('../run/options.js');
