// Sums the counts of several runs, or of the levels of one run.
import type { RowCounts } from './record.js';

export const noRows = (): RowCounts => ({ read: 0, imported: 0, skipped: 0, failed: 0 });

export function addRows(sum: RowCounts, rows: RowCounts): void {
  for (const name of ['read', 'imported', 'skipped', 'failed'] as const) sum[name] += rows[name];
}

export function addCounts<Counts extends object>(sums: Record<string, Counts>, name: string, counts: Counts): void {
  const sum = { ...(Object.hasOwn(sums, name) ? sums[name] : {}) } as Record<string, number>;
  for (const [outcome, count] of Object.entries(counts)) sum[outcome] = (sum[outcome] ?? 0) + count;
  sums[name] = sum as Counts;
}

/** Items nested in their own kind are merged level by level, and counted under their record's name. */
export function byRecord<Counts extends object>(levels: Iterable<[string, Counts]>): Record<string, Counts> {
  const sums: Record<string, Counts> = {};
  for (const [name, counts] of levels) addCounts(sums, name.replace(/ \(level \d+\)$/, ''), counts);
  return sums;
}
