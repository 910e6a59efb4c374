import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CreateBucketCommand, PutObjectCommand, paginateListObjectsV2 } from '@aws-sdk/client-s3';
import { expect, inject } from 'vitest';
import type { Step } from '../../src/automation/watches/events.js';
import { keepWatching, type WatchEvent, watchOnce } from '../../src/automation/watches/index.js';
import { listRuns, type RunSummary } from '../../src/index.js';
import { emptyDatabase } from '../support/database.js';
import type { S3Server, SftpServer } from '../support/file-servers.js';
import { csv, ROOT, type Trial } from '../support/trial.js';

/** Where a sender leaves files. */
export interface Inbox {
  from: string;
  /** `age` is in seconds. A bucket takes no notice of it. */
  put(name: string, content: string, age?: number): Promise<void>;
  names(): Promise<string[]>;
}

export const numbers = (...values: (number | string)[]) => csv('n', ...values.map(String));

export function folderInbox(folder: string, from = folder): Inbox & { folder: string } {
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o777);
  return {
    from,
    folder,
    async put(name, content, age) {
      const path = join(folder, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      if (age !== undefined) utimesSync(path, Date.now() / 1000 - age, Date.now() / 1000 - age);
    },
    names: async () => readdirSync(folder).sort(),
  };
}

export const localInbox = (t: Trial) => folderInbox(join(t.folder, 'inbox'), 'inbox');

export function sftpInbox({ folder, port, settings }: SftpServer) {
  const inbox = mkdtempSync(join(folder, 'inbox-'));
  return folderInbox(inbox, `sftp://sender@127.0.0.1:${port}${inbox}?${settings}`);
}

export async function bucketInbox({ client, settings }: S3Server): Promise<Inbox & { bucket: string }> {
  const Bucket = `bucket-${crypto.randomUUID()}`;
  await client.send(new CreateBucketCommand({ Bucket }));
  return {
    bucket: Bucket,
    from: `s3://${Bucket}/in?${settings}`,
    put: async (name, Body) => void (await client.send(new PutObjectCommand({ Bucket, Key: `in/${name}`, Body }))),
    async names() {
      const names: string[] = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket }))
        names.push(...Contents.map(({ Key = '' }) => Key.replace(/^in\//, '')));
      return names;
    },
  };
}

export const sharedState = (t: Trial) => emptyDatabase('postgres', inject('servers').postgres, t.folder);

/** A workspace whose watch `inbound` appends to a table, so that a file imported twice, or out of turn, shows. */
export class Watched {
  private constructor(readonly t: Trial) {}

  static async on(t: Trial, { from }: Pick<Inbox, 'from'>, watch: object = {}, settings: object = {}) {
    await t.sql('CREATE TABLE log (id $ID, n integer)');
    t.template({ records: [{ table: 'log', key: [], fields: { n: 'n' } }] });
    const watched = new Watched(t);
    watched.configure({ inbound: { from, ...watch } }, settings);
    return watched;
  }

  configure(watches: Record<string, object>, settings: object = {}): void {
    const full = Object.entries(watches).map(([name, watch]) => [name, { template: 'feed', settle: '0s', ...watch }]);
    const all = { connections: { main: this.t.url }, watches: Object.fromEntries(full), ...settings };
    this.t.file('lading.yaml', JSON.stringify(all, null, 1));
  }

  pass(onEvent?: (event: WatchEvent) => void, signal?: AbortSignal) {
    return watchOnce(undefined, { workspace: this.t.folder, onEvent, signal });
  }

  /** Makes a pass in which nothing may fail, and gives the files that it took. */
  async takes(): Promise<string[]> {
    const result = await this.pass();
    expect(result).toMatchObject({ status: 'completed', errors: [] });
    return result.runs.map(({ file }) => file);
  }

  /** Watches until the test ends, and gives the events as they come. */
  keep(): WatchEvent[] {
    const events: WatchEvent[] = [];
    const controller = new AbortController();
    const onEvent = (event: WatchEvent) => events.push(event);
    const ended = keepWatching(undefined, { workspace: this.t.folder, signal: controller.signal, onEvent });
    this.t.later(() => {
      controller.abort();
      return ended;
    });
    return events;
  }

  /** Starts a pass in a process of its own, which sends itself a signal at a step. `prelude` is run first. */
  signalledAt(step: Step, signal: NodeJS.Signals, prelude = '') {
    const program = `${prelude}
      const { watchOnce } = await import(${JSON.stringify(pathToFileURL(join(ROOT, 'dist/automation/watches/index.js')))});
      const { writeFileSync } = await import('node:fs');
      await watchOnce(undefined, { onEvent(event) {
        if (event.step !== '${step}') return;
        writeFileSync('reached', '');
        process.kill(process.pid, '${signal}');
      } });`;
    const child = spawn(process.execPath, ['--input-type=module', '-e', program], {
      cwd: this.t.folder,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    this.t.later(() => child.kill('SIGKILL'));
    return { child, exited: once(child, 'exit') };
  }

  async killedAt(step: Step): Promise<void> {
    expect(await this.signalledAt(step, 'SIGKILL').exited).toEqual([null, 'SIGKILL']);
  }

  async logged(): Promise<number[]> {
    return (await this.t.rows('SELECT n FROM log ORDER BY id')).map(Number);
  }

  /** Oldest first. */
  async runs(): Promise<RunSummary[]> {
    return ((await listRuns({ workspace: this.t.folder })) as { runs: RunSummary[] }).runs.reverse();
  }

  /** The copies that are kept only while a file is in hand. */
  spareCopies(): string[] {
    return readdirSync(join(this.t.folder, '.lading/runs'), { recursive: true, encoding: 'utf8' }).filter((name) =>
      /^watch-.*\//.test(name),
    );
  }
}

export const isStep = (event: WatchEvent, step: Step) => event.type === 'step' && event.step === step;

/** A program's first lines, by which it takes itself for another machine. */
export const ELSEWHERE = `(await import('node:os')).default.hostname = () => 'elsewhere';
  (await import('node:module')).syncBuiltinESMExports();`;
