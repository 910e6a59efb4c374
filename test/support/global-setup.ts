import type { TestProject } from 'vitest/node';
import { startMysql, startPostgres } from './servers.js';

declare module 'vitest' {
  interface ProvidedContext {
    servers: { postgres?: string; mysql?: string };
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<unknown>> {
  // The servers' clocks are not in UTC either, and one of them changes twice a year.
  const servers = await Promise.all([
    startPostgres({ flags: ['--fsync=off', '--timezone=America/New_York', '--datestyle=SQL,DMY'] }),
    startMysql({ flags: ['--innodb-flush-log-at-trx-commit=0', '--debug-no-sync', '--default-time-zone=-05:00'] }),
  ]);
  project.provide('servers', { postgres: servers[0]?.url, mysql: servers[1]?.url });
  return () => Promise.all(servers.map((server) => server?.stop()));
}
