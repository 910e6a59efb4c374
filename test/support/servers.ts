// Throwaway database servers on loopback.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Server {
  /** An administrator's URL, without a database. */
  url: string;
  stop(): Promise<void>;
}

export interface ServerOptions {
  /** Serves TLS with this certificate and key. */
  tls?: { cert: string; key: string };
  flags?: string[];
}

export const INSTALL = { postgres: 'apt-get install postgresql', mysql: 'apt-get install mariadb-server' };

const isRoot = process.getuid?.() === 0;

function find(program: string): string | undefined {
  const versions = existsSync('/usr/lib/postgresql') ? readdirSync('/usr/lib/postgresql') : [];
  const debian = versions.sort((a, b) => Number(b) - Number(a)).map((version) => `/usr/lib/postgresql/${version}/bin`);
  const folders = [...debian, ...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  return folders.map((folder) => join(folder, program)).find(existsSync);
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A folder for a server, with the certificate in it. Neither server should run as root, so then it is given away. */
function home(account: string, { tls }: ServerOptions) {
  const folder = mkdtempSync(join(tmpdir(), 'lading-server-'));
  const id = (flag: string) => Number(execFileSync('id', [flag, account], { encoding: 'utf8' }));
  const owner = isRoot ? { uid: id('-u'), gid: id('-g') } : undefined;
  for (const [name, text] of Object.entries(tls ?? {})) writeFileSync(join(folder, name), text, { mode: 0o600 });
  if (owner) for (const name of ['', ...readdirSync(folder)]) chownSync(join(folder, name), owner.uid, owner.gid);
  return { folder, as: { ...owner, cwd: folder } };
}

async function launch(
  program: string,
  flags: string[],
  { folder, as }: ReturnType<typeof home>,
  ready: RegExp,
  signal: NodeJS.Signals,
) {
  const log = join(folder, 'log');
  const child = spawn('sh', ['-c', 'exec "$@" >log 2>&1', 'sh', program, ...flags], { ...as, stdio: 'ignore' });
  const exited = once(child, 'exit');
  const logged = () => (existsSync(log) ? readFileSync(log, 'utf8') : '');
  while (!ready.test(logged())) {
    if (child.exitCode !== null) throw new Error(`${program} did not start:\n${logged()}`);
    await sleep(50);
  }
  return async () => {
    child.kill(signal);
    await exited;
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
}

/** Gives nothing if PostgreSQL is not installed. */
export async function startPostgres(options: ServerOptions = {}): Promise<Server | undefined> {
  const [initdb, postgres] = [find('initdb'), find('postgres')];
  if (!initdb || !postgres) return undefined;
  const place = home('postgres', options);
  const port = await freePort();
  writeFileSync(join(place.folder, 'password'), 'admin');
  const setup = [
    '-D',
    'data',
    '-U',
    'postgres',
    '-A',
    'password',
    '--pwfile=password',
    '-E',
    'UTF8',
    '--locale=C',
    '--no-sync',
  ];
  execFileSync(initdb, setup, { ...place.as, stdio: 'pipe' });
  const tls = options.tls ? ['--ssl=on', '--ssl_cert_file=../cert', '--ssl_key_file=../key'] : [];
  const flags = ['-D', 'data', '-p', `${port}`, '-h', '127.0.0.1', '-k', '', ...tls, ...(options.flags ?? [])];
  const stop = await launch(postgres, flags, place, /ready to accept connections/, 'SIGQUIT');
  return { url: `postgres://postgres:admin@127.0.0.1:${port}`, stop };
}

export const hasPgBouncer = find('pgbouncer') !== undefined;

/** Starts PgBouncer in transaction mode, in front of the database of a URL. Its own URL names that database too. */
export async function startPgBouncer(database: string, poolSize: number): Promise<Server> {
  const url = new URL(database);
  const place = home('postgres', {});
  const port = await freePort();
  const settings = `[databases]
${url.pathname.slice(1)} = host=${url.hostname} port=${url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = plain
auth_file = users
pool_mode = transaction
default_pool_size = ${poolSize}
server_round_robin = 1
`;
  writeFileSync(join(place.folder, 'pgbouncer.ini'), settings);
  writeFileSync(join(place.folder, 'users'), `"${url.username}" "${url.password}"\n`);
  const stop = await launch(find('pgbouncer') as string, ['pgbouncer.ini'], place, /process up/, 'SIGKILL');
  url.port = String(port);
  return { url: url.href, stop };
}

/** Gives nothing if MariaDB is not installed. */
export async function startMysql(options: ServerOptions = {}): Promise<Server | undefined> {
  const [install, mariadbd] = [find('mariadb-install-db'), find('mariadbd')];
  if (!install || !mariadbd) return undefined;
  const place = home('mysql', options);
  const { folder } = place;
  const port = await freePort();
  const common = ['--no-defaults', `--datadir=${folder}/data`, `--tmpdir=${folder}`];
  execFileSync(install, [...common, '--auth-root-authentication-method=normal', '--skip-test-db'], {
    ...place.as,
    stdio: 'pipe',
  });
  const tls = options.tls ? [`--ssl-cert=${folder}/cert`, `--ssl-key=${folder}/key`] : [];
  const listen = [`--port=${port}`, '--bind-address=127.0.0.1', `--socket=${folder}/socket`];
  const flags = [...common, ...listen, '--character-set-server=utf8mb4', ...tls, ...(options.flags ?? [])];
  const stop = await launch(mariadbd, flags, place, /ready for connections/, 'SIGKILL');
  return { url: `mysql://root@127.0.0.1:${port}`, stop };
}
