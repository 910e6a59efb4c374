import type { ConnectOptions } from '../../../target.js';
import type { Session } from '../../session.js';
import { openBackend } from './backend.js';
import { PostgresSession } from './session.js';

export async function connect(address: string, { folder, lockTimeout }: ConnectOptions): Promise<Session> {
  // The time zone stays the application's.
  const settings = [
    "client_encoding = 'UTF8'",
    'standard_conforming_strings = on',
    'DateStyle = ISO',
    'extra_float_digits = 1',
    'IntervalStyle = postgres',
    'bytea_output = hex',
    "work_mem = '256MB'",
    'jit = off',
    'default_statistics_target = 20',
    `lock_timeout = ${Math.min(Math.max(Math.ceil(lockTimeout), 1), 2 ** 31 - 1)}`,
  ];
  return new PostgresSession(await openBackend(address, folder, settings), lockTimeout);
}
