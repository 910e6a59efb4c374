// A process that imports or undoes, and meets a fault at its commit: at-commit.ts FAULT import|undo SUBJECT URL
import Sqlite from 'better-sqlite3';
import { importFile, type Progress, undo } from '../../src/index.js';

const [fault, command, subject = '', to] = process.argv.slice(2);
const held: Sqlite.Database[] = [];

function onProgress({ phase }: Progress): void {
  if (phase !== 'committing') return;
  if (fault === 'die') process.kill(process.pid, 'SIGKILL');
  // With the history locked, the run gets as far as the target's commit and no further.
  held.push(new Sqlite('.lading/state.db').exec('BEGIN IMMEDIATE'));
}

await (command === 'undo'
  ? undo(subject, { to, onProgress })
  : importFile(subject, { to, table: 't', append: true, onProgress }));
