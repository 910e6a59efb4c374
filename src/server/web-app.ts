// Serves the web app's files. They contain nothing from the workspace, so they need no token.
import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import type { MiddlewareHandler } from 'hono';
import type { Api, Env } from './http/api.js';

const root = fileURLToPath(new URL('../web', import.meta.url));

/** The components and the editor insert style elements. Nothing else is inline, and nothing loads from another origin. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

export function addWebApp({ app }: Api): void {
  const [page, asset] = [serveStatic({ root, path: 'index.html' }), serveStatic({ root })];
  const serving =
    (route: string, files: MiddlewareHandler, header: string, value: string): MiddlewareHandler<Env> =>
    async (context, next) => {
      const found = await files(context, async () => {});
      if (!found) return next();
      context.set('route', route);
      context.env.outgoing.setHeader(header, value);
      return found;
    };
  // An asset's name has the hash of its content.
  app.get('/assets/*', serving('/assets', asset, 'cache-control', 'public, max-age=31536000, immutable'));
  const home = serving('/', page, 'content-security-policy', POLICY);
  // The app does its own routing, so every page gets index.html.
  app.get('*', (context, next) => {
    const { path } = context.req;
    const isPage = !/^\/(?:api|assets)\//.test(path) && context.req.header('accept')?.includes('text/html');
    return path === '/' || isPage ? home(context, next) : next();
  });
}
