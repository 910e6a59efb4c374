import { existsSync, readFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { systemCodeOf } from '../core/errors.js';

/** The process that is at work on a run. */
export interface Owner {
  host: string;
  pid: number;
  /** Tells it from a later process with the same pid, where the system shows that. */
  birth?: string;
  /** Its worker's lease ran out. Dead or only cut off, it has no more say in the run. */
  gone?: true;
}

/** Gives `dead` for a process that is gone or only waits to be reaped. */
function birthOf(pid: number): string | undefined {
  if (!existsSync('/proc/self/stat')) return undefined;
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'latin1')
      .replace(/^.*\) /s, '')
      .split(' ');
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim();
    return fields[0] === 'Z' ? 'dead' : `${boot} ${fields[19]}`;
  } catch {
    return undefined;
  }
}

export const localProcess = (pid: number): Owner => ({ host: hostname(), pid, birth: birthOf(pid) });

export const thisProcess = (): Owner => localProcess(process.pid);

export const isSameProcess = (a: Owner | undefined, b: Owner): boolean =>
  a?.host === b.host && a.pid === b.pid && a.birth === b.birth;

let client: string | undefined;

/** For a process that does one piece of work at a time on behalf of others: names whose it is. */
export function setActingUser(user: string | undefined): void {
  client = user;
}

export function thisUser(): string {
  if (client !== undefined) return client;
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no name.
    return `uid ${process.getuid?.()}`;
  }
}

/** A process on another machine cannot be seen, and counts as alive until a worker gives it up. */
export function isAlive({ host, pid, birth, gone }: Owner): boolean {
  if (gone) return false;
  if (host !== hostname()) return true;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (systemCodeOf(error) === 'ESRCH') return false;
  }
  return (birthOf(pid) ?? birth) === birth;
}

export const isAliveOnThisHost = (owner: Owner): boolean => owner.host === hostname() && isAlive(owner);
