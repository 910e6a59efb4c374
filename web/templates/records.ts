import type { Draft } from '../editing/draft.js';
import { listOf, type Path, settingsOf, textOf } from '../editing/yaml/values.js';

export interface RecordOutline {
  position: number;
  path: Path;
  /** What a `ref` calls it. */
  name: string;
  title: string;
  table: string;
  key: string[];
}

export const connectionOf = ({ get }: Draft) => textOf(get(['connection'])) || undefined;

export const recordsOf = ({ get }: Draft): RecordOutline[] =>
  listOf(get(['records']))
    .map(settingsOf)
    .map((record, position) => {
      const name = textOf(record.name ?? record.table);
      const [path, table, key] = [['records', position], textOf(record.table), listOf(record.key).map(textOf)];
      return { position, path, name, title: name || `Record ${position + 1}`, table, key };
    });
