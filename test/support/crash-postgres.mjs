// Crashes PostgreSQL under a transaction that has written: crash-postgres.mjs URL WAL_WRITER_PID
// After the restart, it commits transactions until one has had the lost transaction's id, and prints that id's status.
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const [url, walWriter] = process.argv.slice(2);

async function connect() {
  for (;;) {
    const client = new pg.Client(url).on('error', () => {});
    try {
      await client.connect();
      return client;
    } catch {
      await sleep(50);
    }
  }
}

const before = await connect();
const { rows } = await before.query(
  'SELECT backend_xid::text AS xid FROM pg_stat_activity WHERE backend_xid IS NOT NULL',
);
const ended = new Promise((resolve) => before.on('end', resolve));
process.kill(Number(walWriter), 'SIGKILL');
await ended;

const after = await connect();
const lost = BigInt(rows[0].xid);
while (BigInt((await after.query('SELECT pg_current_xact_id() AS xid')).rows[0].xid) < lost);
console.log((await after.query('SELECT pg_xact_status($1) AS status', [lost])).rows[0].status);
await after.end();
