import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { watchOnce } from '../../src/watches/index.js';
import { onEach, partsFile } from '../services/support.js';

// A killed run cannot know whether the call under way was saved, and so does not send its rows again.
for (const [signal, saved] of [
  ['SIGTERM', 6],
  ['SIGKILL', 4],
] as const) {
  onEach('quickbase', `a file that ${signal} cuts off is finished, and no row is sent twice`, async (setting) => {
    const { t, fake, parts, feed } = setting;
    feed({ key: [], batch: 2 });
    const settings = JSON.parse(readFileSync(join(t.folder, 'lading.yaml'), 'utf8'));
    const watches = { inbound: { from: 'inbox', template: 'feed', settle: '0s' } };
    t.file('lading.yaml', JSON.stringify({ ...settings, watches }));
    t.file('inbox/a.csv', partsFile(6));
    const { child, done } = t.start(['watch', '--once']);
    fake.onCall = async ({ body }) => {
      if (body.includes('k2') && child.kill(signal) && signal === 'SIGKILL') await done;
      return undefined;
    };
    await done;
    fake.onCall = () => undefined;
    const { runs } = await watchOnce(undefined, { workspace: t.folder });
    expect(runs).toMatchObject([{ rows: { imported: 2, failed: 6 - saved } }]);
    expect(parts.records.size).toBe(6);
    expect(await watchOnce(undefined, { workspace: t.folder })).toMatchObject({ status: 'completed', runs: [] });
  });
}
