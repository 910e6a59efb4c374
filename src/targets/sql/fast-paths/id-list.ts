import { IntArray } from '../../../core/int-array.js';

/** A record's id. A positive integer of up to nine digits may be given as a number. */
export type Id = string | number;

const SMALL_INTEGER = /^[1-9]\d{0,8}$/;

/** A lookup's few answers are asked for again and again, so they stay texts. */
const MAX_KEPT_AS_TEXT = 1 << 15;

/** Records' ids by index. Most ids are small integers, which take four bytes each in a long list. */
export class IdList {
  readonly #first: (string | undefined)[] = [];
  readonly #integers = new IntArray();
  readonly #texts = new Map<number, string>();

  get(index: number): Id | undefined {
    return index < MAX_KEPT_AS_TEXT ? this.#first[index] : this.#integers.get(index) || this.#texts.get(index);
  }

  textAt(index: number): string | undefined {
    const id = this.get(index);
    return typeof id === 'number' ? String(id) : id;
  }

  set(index: number, id: Id | undefined): void {
    if (index < MAX_KEPT_AS_TEXT) {
      while (this.#first.length < index) this.#first.push(undefined);
      this.#first[index] = id?.toString();
      return;
    }
    const isText = typeof id === 'string' && !SMALL_INTEGER.test(id);
    this.#integers.set(index, isText ? 0 : Number(id ?? 0));
    if (isText) this.#texts.set(index, id);
    else if (id === undefined) this.#texts.delete(index);
  }
}
