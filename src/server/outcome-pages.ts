// Pages of a run's rows. The journal can only be read from its start, so its outcomes are laid out once in blocks.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { RowOutcome } from '../history/outcomes.js';
import { Stop } from '../problems.js';
import { withRun } from '../runs/session.js';
import { showRun } from '../runs/show.js';
import { hashOf } from './tokens.js';

const BLOCK = 1000;

type Counts = Record<string, number>;
type Block = { start: number; length: number; counts: Counts };

export interface PageQuery {
  run: string;
  outcome?: string;
  offset?: number;
  limit?: number;
}

async function layOut(outcomes: AsyncIterable<RowOutcome> | RowOutcome[], path: string): Promise<void> {
  const draft = `${path}.${randomUUID()}.part`;
  const blocks: Block[] = [];
  let start = 0;
  const packed = (rows: RowOutcome[]) => {
    const counts: Counts = {};
    for (const { outcome } of rows) counts[outcome] = (counts[outcome] ?? 0) + 1;
    const bytes = gzipSync(JSON.stringify(rows), { level: 1 });
    blocks.push({ start, length: bytes.length, counts });
    start += bytes.length;
    return bytes;
  };
  async function* content() {
    const rows: RowOutcome[] = [];
    for await (const row of outcomes) if (rows.push(row) === BLOCK) yield packed(rows.splice(0));
    yield packed(rows);
  }
  try {
    await writeFile(draft, content(), { mode: 0o600 });
    await rename(draft, `${path}.blocks`);
    await writeFile(draft, JSON.stringify(blocks), { mode: 0o600 });
    await rename(draft, `${path}.index`);
  } finally {
    await rm(draft, { force: true });
  }
}

export async function pageOfOutcomes({ run: id, outcome, offset = 0, limit = 100 }: PageQuery) {
  // It lies in the run's folder, and so is erased with it. A run that is taken up again gets another.
  const { path, isOpen } = await withRun(id, {}, async (history, run) => ({
    path: join(
      history.folderOf(run.run).path,
      `pages-${hashOf(JSON.stringify([run.ended, run.rows, run.purged])).slice(0, 12)}`,
    ),
    isOpen: run.status === 'queued' || run.status === 'running',
  }));
  const page = { outcomes: [] as RowOutcome[], counts: {} as Counts, total: 0 };
  if (isOpen) return page;
  if (!existsSync(`${path}.index`)) {
    const shown = await showRun(id, { rows: true });
    if (!('run' in shown)) throw new Stop(shown.errors);
    if (shown.rows.read === 0) return page;
    await layOut(shown.outcomes ?? [], path);
  }
  const file = await open(`${path}.blocks`);
  try {
    for (const { start, length, counts } of JSON.parse(await readFile(`${path}.index`, 'utf8')) as Block[]) {
      const before = page.total;
      for (const [name, count] of Object.entries(counts)) {
        page.counts[name] = (page.counts[name] ?? 0) + count;
        if (outcome === undefined || name === outcome) page.total += count;
      }
      if (page.total === before || page.total <= offset || before >= offset + limit) continue;
      const { buffer } = await file.read(Buffer.alloc(length), 0, length, start);
      const rows = (JSON.parse(gunzipSync(buffer).toString()) as RowOutcome[]).filter(
        (row) => (outcome ?? row.outcome) === row.outcome,
      );
      page.outcomes.push(...rows.slice(Math.max(offset - before, 0), offset + limit - before));
    }
    return page;
  } finally {
    await file.close();
  }
}
