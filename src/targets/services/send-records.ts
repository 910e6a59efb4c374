// Sends one batch, and sees to it that each record comes back with a result.

import { isRetryable } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { isCallFailure, ServiceError } from './client.js';
import type { BulkApi, RecordResult, Service, Write } from './service.js';
import { chunks } from './service.js';

const MAX_RESENDS = 5;

export interface SendResult {
  /** A record has none if the delivery was cut short before it was sent. */
  results: (RecordResult | undefined)[];
  /** What cut it short. */
  stoppedBy?: ServiceError;
}

/** It throws for nothing that a service can do. */
export async function sendRecords(service: Service, write: Write, jobs?: BulkApi): Promise<SendResult> {
  const results: SendResult['results'] = write.records.map(() => undefined);

  async function send(positions: number[], bulkApi: BulkApi | undefined): Promise<void> {
    const part = { ...write, records: positions.map((i) => at(write.records, i)) };
    try {
      const answered = await (bulkApi ? bulkApi.run(part) : service.write(part));
      for (const [n, i] of positions.entries())
        results[i] = answered[n] ?? {
          error: `${service.client.name} did not say what became of it`,
          outcomeUnknown: true,
        };
    } catch (error) {
      if (isCallFailure(error, 'tooLarge') && !error.outcomeUnknown) {
        // The limit has been lower in the past, and a proxy may have its own.
        if (positions.length === 1) results[at(positions, 0)] = { error: error.message, code: error.code };
        else for (const half of chunks(positions, Math.ceil(positions.length / 2))) await send(half, bulkApi);
        return;
      }
      if (error instanceof ServiceError && error.outcomeUnknown)
        for (const i of positions)
          results[i] = { error: error.message, outcomeUnknown: true, retryable: isRetryable(error.issues) };
      throw error;
    }
  }

  try {
    await send([...results.keys()], jobs);
    const { records, bytes } = service.capabilities;
    const sizeOf = (i: number) => 2 * Buffer.byteLength(JSON.stringify(write.records[i]));
    for (let resends = 0; resends < MAX_RESENDS; resends++) {
      const toResend = [...results.keys()].filter((i) => results[i]?.shouldResend);
      if (toResend.length === 0) break;
      await service.client.wait(250 * 2 ** resends);
      for (const part of chunks(toResend, records, bytes, sizeOf)) {
        const uncertain = part.filter((i) => results[i]?.outcomeUnknown);
        await send(part, undefined);
        for (const i of uncertain) if (results[i]?.effect) results[i].effect = effectAfterResend(results[i].effect);
      }
    }
    return { results };
  } catch (error) {
    if (error instanceof ServiceError) return { results, stoppedBy: error };
    throw error;
  }
}

/** A record that an earlier try may have made is matched by the next, whether or not it was new. */
export const effectAfterResend = (effect: RecordResult['effect']) =>
  effect === 'inserted' || !effect ? effect : 'upserted';
