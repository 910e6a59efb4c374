const PAGE_BITS = 16;
const PAGE_LINES = 1 << PAGE_BITS;

/** The hash of a key for some of a file's lines, in two halves. The low half is never 0. */
export class KeyTrail {
  size = 0;
  readonly #pages: (Int32Array | undefined)[] = [];

  add(line: number, low: number, high: number): void {
    this.#pages[line >> PAGE_BITS] ??= new Int32Array(2 * PAGE_LINES);
    const page = this.#pages[line >> PAGE_BITS] as Int32Array;
    const place = 2 * (line & (PAGE_LINES - 1));
    page[place] = low;
    page[place + 1] = high;
    this.size++;
  }

  each(onLine: (line: number, low: number, high: number) => void): void {
    this.#pages.forEach((page, number) => {
      for (let place = 0; page && place < page.length; place += 2)
        if (page[place] !== 0)
          onLine(number * PAGE_LINES + place / 2, page[place] as number, page[place + 1] as number);
    });
  }
}
