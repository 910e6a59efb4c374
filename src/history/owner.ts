import { existsSync, readFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { codeOf } from '../problems.js';

/** The process that is at work on a run. */
export interface Owner {
  host: string;
  pid: number;
  /** Tells it from a later process with the same pid, where the system shows that. */
  birth?: string;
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

export const thisProcess = (): Owner => ({ host: hostname(), pid: process.pid, birth: birthOf(process.pid) });

export function thisUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no name.
    return `uid ${process.getuid?.()}`;
  }
}

/** A process on another machine cannot be seen, and counts as alive. */
export function isAlive({ host, pid, birth }: Owner): boolean {
  if (host !== hostname()) return true;
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) === 'ESRCH') return false;
  }
  return (birthOf(pid) ?? birth) === birth;
}
