import type { RowBatch } from '../sources/source.js';
import type { RecordRows, RowFailure } from '../targets/target.js';
import type { Geocoder } from './geocoding/geocoder.js';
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
    const { sheet } = mapper;
    sheet.places.forget();
    for (;;) {
      const failures: RowFailure[] = [];
      const records = mapper.map(batch, this.wanted, (failure) => failures.push(failure));
      if (geocoder && sheet.places.wanted > 0) {
        await sheet.places.fetch(geocoder, this.signal);
        continue;
      }
      await this.#settle();
      sheet.refuseDoubts();
      if (sheet.habits.filter((habits) => habits.takeAnswered()).length > 0) continue;
      failures.forEach(onFailure);
      return records;
    }
  }

  async close(): Promise<void> {
    await this.#ahead?.return?.();
  }

  async #settle(): Promise<void> {
    const { mapper } = this;
    while (mapper.sheet.habits.some(({ isOpen }) => isOpen)) {
      this.#ahead ??= this.all()[Symbol.asyncIterator]();
      const next = await this.#ahead.next();
      if (next.done) return;
      mapper.map(next.value, this.wanted, () => {});
      mapper.sheet.places.forget();
    }
  }
}
