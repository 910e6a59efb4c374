import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, inject, test } from 'vitest';
import type { RowOutcome } from '../../src/history/outcomes.js';
import {
  type ImportOptions,
  type ImportResult,
  importFile,
  type PlanResult,
  plan,
  type RetryOptions,
  retry,
  type ShownRun,
  type ShowOptions,
  showRun,
  type UndoOptions,
  type UndoResult,
  undo,
} from '../../src/index.js';
import { type Client, clientFor, emptyDatabase, type Kind, type Rows, spelled } from './database.js';
import { INSTALL } from './servers.js';

export const ALL: Kind[] = ['sqlite', 'postgres', 'mysql'];
export const SERVERS: Kind[] = ['postgres', 'mysql'];
export const ROOT = fileURLToPath(new URL('../../', import.meta.url));
export const COMMAND = join(ROOT, 'dist/cli/main.js');

export const csv = (...rows: string[]) => `${rows.join('\n')}\n`;
export const counts = (inserted: number, updated = 0, unchanged = 0) => ({ inserted, updated, unchanged });
export const range = <T>(length: number, make: (i: number) => T) => Array.from({ length }, (_, i) => make(i));
export const linesOf = ({ errors }: ImportResult) => errors.map(({ line }) => line);
/** Matches an issue by its message. Every issue has a code too. */
export const said = (pattern: RegExp) => ({ code: expect.any(String), message: expect.stringMatching(pattern) });

export async function until(holds: () => Promise<boolean> | boolean): Promise<void> {
  while (!(await holds())) await sleep(20);
}

/** An empty workspace and an empty database. */
export class Trial {
  readonly #cleanups: (() => unknown)[] = [];

  constructor(
    readonly kind: Kind,
    readonly folder: string,
    readonly url: string,
    readonly client: Client,
  ) {}

  /** Takes one statement for all databases, or one for each. */
  sql(sql: string | Partial<Record<Kind, string>>): Promise<void> {
    const own = typeof sql === 'string' ? sql : sql[this.kind];
    return own ? this.client.run(spelled(this.kind, own)) : Promise.resolve();
  }

  rows(sql: string): Promise<Rows> {
    return this.client.rows(sql);
  }

  /** Compares a query's rows, each written as its values with `|` between them and `∅` for null. */
  async has(sql: string, ...expected: string[]): Promise<void> {
    expect((await this.rows(sql)).map((row) => row.map((value) => value ?? '∅').join('|'))).toEqual(expected);
  }

  file(name: string, content: string | Buffer): string {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /** Writes a template, and gives the options that use it. */
  template(settings: object | string): ImportOptions {
    this.file('templates/feed.yaml', typeof settings === 'string' ? settings : JSON.stringify(settings, null, 1));
    return { template: 'feed' };
  }

  import(content: string | Buffer, options: ImportOptions = {}): Promise<ImportResult> {
    return importFile(this.file('in.csv', content), this.#options(options));
  }

  plan(content: string | Buffer, options: ImportOptions = {}): Promise<PlanResult> {
    return plan(this.file('in.csv', content), this.#options(options));
  }

  /** Plans and then imports, and holds the import to what the plan said. */
  async load(content: string | Buffer, options: ImportOptions = {}): Promise<ImportResult> {
    const { status, rows, records, errors } = await this.plan(content, options);
    const result = await this.import(content, options);
    expect(result).toMatchObject({ status, rows, records, errors });
    expect(rows.read).toBe(rows.imported + rows.skipped + rows.failed);
    return result;
  }

  /** Plans an undo and then does it, and holds it to the plan. */
  async undo({ run }: { run: string }, options: UndoOptions = {}): Promise<UndoResult> {
    const given = { workspace: this.folder, to: this.url, ...options };
    const { status, records, errors } = await undo(run, { ...given, plan: true });
    const result = await undo(run, given);
    expect(result).toMatchObject({ status, records, errors });
    return result;
  }

  retry({ run }: { run: string }, options: RetryOptions = {}): Promise<ImportResult> {
    return retry(run, { workspace: this.folder, to: this.url, ...options });
  }

  show({ run }: { run: string }, options: ShowOptions = {}): Promise<ShownRun> {
    return showRun(run, { workspace: this.folder, ...options }) as Promise<ShownRun>;
  }

  async outcomes(run: { run: string }): Promise<RowOutcome[]> {
    const all: RowOutcome[] = [];
    for await (const outcome of (await this.show(run, { rows: true })).outcomes ?? []) all.push(outcome);
    return all;
  }

  /** Another connection, as the application would have. */
  async application(): Promise<Client> {
    const client = await clientFor(this.url);
    this.later(() => client.close());
    return client;
  }

  /** Starts the built command in the workspace. */
  start(args: string[], { input = '', env = {} } = {}) {
    const child = spawn(process.execPath, [COMMAND, ...args], { cwd: this.folder, env: { ...process.env, ...env } });
    child.stdin.end(input);
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
      });
    }
    const done = new Promise<typeof output & { exit: number | null }>((resolve) =>
      child.on('close', (exit) => resolve({ exit, ...output })),
    );
    this.later(() => child.kill('SIGKILL'));
    return { child, done };
  }

  later(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  async close(): Promise<void> {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    await this.client.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  #options(options: ImportOptions): ImportOptions {
    return { workspace: this.folder, to: this.url, ...(options.template ? {} : { table: 't' }), ...options };
  }
}

/** Declares a test for each of some databases. One whose server is not installed is skipped, and says how to get it. */
export function on(kinds: Kind | Kind[], name: string, body: (t: Trial) => Promise<void>, databaseOptions = ''): void {
  for (const kind of [kinds].flat()) {
    const server = kind === 'sqlite' ? undefined : inject('servers')[kind];
    const missing = kind !== 'sqlite' && !server;
    test.skipIf(missing)(
      `${name} [${kind}${missing ? `: needs ${INSTALL[kind]}` : ''}]`,
      async ({ onTestFinished }) => {
        const folder = mkdtempSync(join(tmpdir(), 'lading-test-'));
        const url = await emptyDatabase(kind, server, folder, databaseOptions);
        const trial = new Trial(kind, folder, url, await clientFor(url));
        onTestFinished(() => trial.close());
        await body(trial);
      },
    );
  }
}
