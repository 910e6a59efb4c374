import { mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A private file with no name, so that even a crash leaves nothing behind. */
export function scratchFile(): number {
  const folder = mkdtempSync(join(tmpdir(), 'lading-'));
  try {
    return openSync(join(folder, 'scratch'), 'w+');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
