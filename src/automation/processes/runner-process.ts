import { type ChildProcess, fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { type Issue, LadingError, messageOf } from '../../core/errors.js';
import { localProcess, type Owner } from '../../history/owner.js';
import type { Progress } from '../../run/options.js';

/** How long a runner has to show that it heard an abort, and then to stop. */
const TO_HEAR = 2000;
const TO_STOP = 20_000;

export interface CallContext {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}

/** What a module exports as `calls` for runners to make. Arguments and results travel as JSON. */
export type Calls = Record<string, (argument: never, watch: CallContext) => unknown>;

export interface CallOptions extends Partial<CallContext> {
  /** Whom the history names. */
  user?: string;
}

export type ToRunner = 'abort' | { name: string; argument: unknown; user: string | undefined };
export type FromRunner = { progress: Progress } | { heard: true } | { problems: Issue[] } | { value?: unknown };

/** The runner's process ended in the middle of a call. */
export class RunnerExitedError extends LadingError {}

const FROM_SOURCE = import.meta.url.endsWith('.ts');

/** The address of a module, given without its extension, as a runner can load it. */
export const moduleAt = (name: string, base: string) => new URL(`${name}.${FROM_SOURCE ? 'ts' : 'js'}`, base).href;

/** A process for library calls. Unlike a thread, it can be ended in the middle of a SQLite statement. */
export class RunnerProcess<C extends Calls> {
  readonly owner: Owner;
  /** Settles with how the process ended. */
  readonly ended: Promise<string>;
  isUsable = true;
  readonly #child: ChildProcess;

  constructor(callsModule: string, folder: string) {
    const { LADING_TOKEN: _, ...env } = process.env;
    this.#child = fork(fileURLToPath(moduleAt('runner-main', import.meta.url)), [callsModule, String(process.pid)], {
      cwd: folder,
      env,
      execArgv: FROM_SOURCE ? ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href] : [],
      // What a plugin prints must not get into the command's own output.
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    this.owner = localProcess(this.#child.pid ?? 0);
    this.ended = new Promise<string>((resolve) => {
      this.#child.on('error', (error) => resolve(messageOf(error)));
      this.#child.on('exit', (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).then((how) => {
      this.isUsable = false;
      this.#child.emit('lost', how);
      return how;
    });
  }

  /** An aborted call is asked to stop, and its process is killed if it does not. */
  call<Name extends keyof C & string>(
    name: Name,
    argument: Parameters<C[Name]>[0],
    { signal, onProgress, user }: CallOptions = {},
  ): Promise<Awaited<ReturnType<C[Name]>>> {
    const child = this.#child;
    const send = (message: ToRunner) => child.send(message, () => {});
    let deadline: NodeJS.Timeout | undefined;
    const allow = (time: number) => {
      clearTimeout(deadline);
      deadline = setTimeout(() => this.kill(), time);
    };
    const abort = () => {
      send('abort');
      allow(TO_HEAR);
    };
    return new Promise<Awaited<ReturnType<C[Name]>>>((resolve, reject) => {
      const lose = (how: string) =>
        reject(new RunnerExitedError(`The process that did the work ended early, with ${how}`));
      if (!this.isUsable) return void this.ended.then(lose);
      child.on('lost', lose).on('message', (message: FromRunner) => {
        if ('progress' in message) onProgress?.(message.progress);
        else if ('heard' in message) deadline && allow(TO_STOP);
        else if ('problems' in message) reject(new LadingError(message.problems));
        else resolve(message.value as Awaited<ReturnType<C[Name]>>);
      });
      send({ name, argument, user });
      if (signal?.aborted) abort();
      else signal?.addEventListener('abort', abort);
    }).finally(() => {
      clearTimeout(deadline);
      signal?.removeEventListener('abort', abort);
      child.removeAllListeners('message').removeAllListeners('lost');
    });
  }

  kill(): Promise<string> {
    this.isUsable = false;
    this.#child.kill('SIGKILL');
    return this.ended;
  }
}
