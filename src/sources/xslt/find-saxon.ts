// SaxonJS is not open source, so it is an optional peer dependency that users install themselves.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ConfigurationError, systemCodeOf } from '../../core/errors.js';

/** The XPath rewrites correct the bugs of this version, so another one could give wrong values. */
const VERSION = '2.7';

/** Returns the path of Saxon's code. It may be installed beside Lading, in the current project, or globally. */
export function findSaxon(): string {
  const require = createRequire(import.meta.url);
  const nodeFolder = dirname(process.execPath);
  const globalFolder = process.platform === 'win32' ? nodeFolder : join(nodeFolder, '..', 'lib');
  for (const folder of [dirname(fileURLToPath(import.meta.url)), process.cwd(), globalFolder]) {
    const resolve = (name: string) => require.resolve(name, { paths: [folder] });
    try {
      const { version } = require(resolve('saxon-js/package.json')) as { version: string };
      if (version.startsWith(`${VERSION}.`)) return resolve('saxon-js');
    } catch (error) {
      if (!['MODULE_NOT_FOUND', 'ERR_PACKAGE_PATH_NOT_EXPORTED'].includes(systemCodeOf(error))) throw error;
    }
  }
  throw new ConfigurationError(
    'dependency_missing',
    `XSLT needs SaxonJS ${VERSION}, which is free but not open source, so Lading does not install it. Run "npm install saxon-js@${VERSION}", or "npm install -g saxon-js@${VERSION}" if Lading is installed globally`,
  );
}
