// An upsert, and the way from its answer back to each record. The answer's order means nothing.
import { append, at } from '../../../core/lists.js';
import type { Value } from '../../../values/types.js';
import { ServiceError } from '../client.js';
import { effectAfterResend } from '../send-records.js';
import {
  type Effect,
  membersOf,
  type RecordResult,
  type ServiceField,
  type StoredRecord,
  storedOf,
  type Write,
} from '../service.js';
import { isSame, looseKey, valuesIn } from '../values.js';
import type { Api, Cells } from './api.js';
import { RECORD_ID } from './describe.js';
import { read } from './read.js';

interface Answer {
  data?: Cells[];
  metadata?: Partial<Record<`${'created' | 'updated' | 'unchanged'}RecordIds`, number[]>> & {
    lineErrors?: Record<string, string[]>;
  };
}

/** It ignores null. */
const member = (field: ServiceField, value: string | null) =>
  `"${field.api}":{"value":${value !== null ? field.encode(value) : field.form === 'list' ? '[]' : '""'}}`;

/** Finds the saved record of each keyed one. No two keys of a call differ only in case. */
function byKey({ fields, key, records }: Write, saved: StoredRecord[]): (StoredRecord | undefined)[] {
  const by = key.map((f) => at(fields, f));
  const found = new Map(saved.map((stored) => [looseKey(by, valuesIn(by, stored)), stored]));
  return records.map((record) =>
    found.get(
      looseKey(
        by,
        key.map((f) => record[f]),
      ),
    ),
  );
}

/**
 * A record with no key can be told only by its values. Of equal ones, any will do. The fuller choose first, since a
 * default can make a sparse record look like one of them, and not the other way round.
 */
function byValues({ fields, records }: Write, saved: StoredRecord[], good: number[]): (StoredRecord | undefined)[] {
  const kinds = new Map<string, number[]>();
  const toldOf = (record: Value[]) =>
    [...fields.keys()].filter((f) => record[f] !== undefined && at(fields, f).form !== 'file');
  for (const i of good) append(kinds, toldOf(at(records, i)).join(), i);
  const found: (StoredRecord | undefined)[] = [];
  const free = new Set(saved);
  const toldBy = (rows: number[]) => toldOf(at(records, at(rows, 0)));
  for (const rows of [...kinds.values()].sort((a, b) => toldBy(b).length - toldBy(a).length)) {
    const told = toldBy(rows);
    const by = told.map((f) => ({ ...at(fields, f), matching: 'exact' as const }));
    const alike = new Map<string, StoredRecord[]>();
    for (const stored of free) append(alike, looseKey(by, valuesIn(by, stored)), stored);
    for (const i of rows) {
      const stored = alike
        .get(
          looseKey(
            by,
            told.map((f) => at(records, i)[f]),
          ),
        )
        ?.pop();
      found[i] = stored;
      if (stored) free.delete(stored);
    }
  }
  if (good.length === 1 && saved.length === 1) found[at(good, 0)] = saved[0];
  return found;
}

export async function write(api: Api, call: Write): Promise<RecordResult[]> {
  const { table, fields, key, records, returning: echo } = call;
  const keyField = fields[key[0] ?? -1];
  // Whether 50% travels as 0.5 is not confirmed, so what was saved is compared with what was sent.
  const percents = fields.filter(({ typeName }) => typeName === 'percent');
  const returned = [...new Set([...(keyField ? [keyField] : fields), ...percents, ...echo])];
  const head = JSON.stringify({
    to: table.id,
    mergeFieldId: keyField && Number(keyField.api),
    fieldsToReturn: returned.map((field) => Number(field.api)),
  });
  const data = records.map((record) => `{${membersOf(fields, record, member).join()}}`);
  const { body, mayBeDuplicate: repeated } = await api.send<Answer>('POST', '/records', {
    body: `${head.slice(0, -1)},"data":[${data.join()}]}`,
    writes: keyField ? 'repeatable' : 'once',
  });

  const {
    createdRecordIds = [],
    updatedRecordIds = [],
    unchangedRecordIds = [],
    lineErrors = {},
  } = body.metadata ?? {};
  const effects = new Map<string, Effect>();
  const lists = { unchanged: unchangedRecordIds, updated: updatedRecordIds, inserted: createdRecordIds };
  for (const [effect, ids] of Object.entries(lists)) for (const id of ids) effects.set(String(id), effect as Effect);
  const saved = (body.data ?? []).map((cells) =>
    storedOf(
      [table.idField, ...returned].filter(({ api: id }) => id in cells),
      (field) => cells[field.api]?.value,
    ),
  );
  const good = [...records.keys()].filter((i) => !lineErrors[i + 1]);
  const found = keyField ? byKey(call, saved) : byValues(call, saved, good);

  // What the answer leaves open: the ids that it counts and that no record was found for.
  const open = new Map(effects);
  for (const stored of found) open.delete(stored?.[RECORD_ID] ?? '');
  const lost = good.filter((i) => !found[i]);
  const openEffects = new Set(open.values());
  const isAnyFailedSaved = open.size > lost.length;
  const isSettled = open.size === lost.length && openEffects.size <= 1;
  let isUnsure = open.size !== lost.length;
  if (keyField && !isSettled) {
    const asked = [...records.keys()].filter((i) => !found[i] && (isAnyFailedSaved || !lineErrors[i + 1]));
    const where = [
      { field: keyField, is: 'in' as const, values: asked.map((i) => at(records, i)[at(key, 0)] ?? null) },
    ];
    const back: StoredRecord[] = [];
    try {
      for await (const page of read(api, { table, fields: returned, where }))
        back.push(...page.filter((stored) => open.has(stored[RECORD_ID] ?? '')));
      for (const [i, stored] of byKey(call, back).entries()) found[i] ??= stored;
      isUnsure = open.size < lost.length;
    } catch (error) {
      // The write stands, and must be told of. If the service takes no more, the next call will say so.
      if (!(error instanceof ServiceError)) throw error;
    }
  }

  const [onlyEffect] = openEffects.size === 1 ? openEffects : ['upserted' as const];
  return records.map((record, i): RecordResult => {
    const stored = found[i];
    const id = stored?.[RECORD_ID] ?? undefined;
    const errors = lineErrors[i + 1];
    const told = id === undefined ? undefined : effects.get(id);
    if (!errors && !stored && open.size < lost.length)
      return { error: 'Quickbase did not say what became of the record', outcomeUnknown: true };
    const effect = errors ? told : (told ?? (stored ? 'upserted' : onlyEffect));
    const result = { effect: repeated ? effectAfterResend(effect) : effect, id, stored };
    if (errors) {
      const said = [errors].flat().join(' ').replace(/\.$/, '');
      const field = /\bID "?(\d+)/.exec(said)?.[1];
      if (effect)
        return {
          ...result,
          field,
          error: `Quickbase refused a value, and saved the record with that field blank: ${said}`,
        };
      return { field, error: `Quickbase refused the record: ${said}`, outcomeUnknown: isUnsure && isAnyFailedSaved };
    }
    const bent = percents.find((field) => {
      const [sent, kept] = [record[fields.indexOf(field)], stored?.[field.api]];
      return sent !== undefined && kept !== undefined && !isSame(field, sent, kept);
    });
    if (!bent) return result;
    const error = `Quickbase saved the record with ${stored?.[bent.api]} in ${bent.name}, which is not what was sent. Check the field`;
    return { ...result, field: bent.api, error };
  });
}
