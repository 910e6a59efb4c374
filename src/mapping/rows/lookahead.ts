import type { RowBatch } from '../../sources/source.js';
import type { RecordRows, RowFailure } from '../../targets/target.js';
import type { Geocoder } from '../geocoding/geocoder.js';
import type { Mapper } from './mapper.js';

type Rows = Pick<RowBatch, 'lines' | 'cells'>;

/**
 * Maps batches whose values may need more than their own row: `03/04/2025` waits for a `25/04/2025` anywhere in its column,
 * and an address for the geocoder. Only then is the file read ahead, once at most, so a clean file pays nothing.
 */
export class Lookahead {
  #ahead: AsyncIterator<Rows> | undefined;

  /** `all` reads the whole file from its start. */
  constructor(
    readonly mapper: Mapper,
    readonly wanted: number[],
    readonly all: () => AsyncIterable<Rows>,
    readonly geocoder?: Geocoder,
    readonly signal?: AbortSignal,
  ) {}

  async map(batch: Rows, onFailure: (failure: RowFailure) => void): Promise<RecordRows[]> {
    const { mapper, geocoder } = this;
    const { columnSet: sheet } = mapper;
    sheet.locations.clear();
    for (;;) {
      const failures: RowFailure[] = [];
      const records = mapper.map(batch, this.wanted, (failure) => failures.push(failure));
      if (geocoder && sheet.locations.pendingCount > 0) {
        await sheet.locations.fetch(geocoder, this.signal);
        continue;
      }
      await this.#settle();
      sheet.throwIfAmbiguous();
      if (sheet.formats.filter((habits) => habits.takeResolved()).length > 0) continue;
      failures.forEach(onFailure);
      return records;
    }
  }

  async close(): Promise<void> {
    await this.#ahead?.return?.();
  }

  async #settle(): Promise<void> {
    const { mapper } = this;
    while (mapper.columnSet.formats.some(({ isPending: isOpen }) => isOpen)) {
      this.#ahead ??= this.all()[Symbol.asyncIterator]();
      const next = await this.#ahead.next();
      if (next.done) return;
      mapper.map(next.value, this.wanted, () => {});
      mapper.columnSet.locations.clear();
    }
  }
}
