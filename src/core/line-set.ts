/** A set of a file's lines, at one bit each. */
export class LineSet {
  size = 0;
  #bits = new Uint8Array(1024);

  has(line: number): boolean {
    return ((this.#bits[line >> 3] ?? 0) & (1 << (line & 7))) !== 0;
  }

  *[Symbol.iterator](): Generator<number> {
    for (let line = 0; line < this.#bits.length * 8; line++) if (this.has(line)) yield line;
  }

  add(line: number): void {
    if (this.has(line)) return;
    if (line >> 3 >= this.#bits.length) {
      const wider = new Uint8Array(line >> 2);
      wider.set(this.#bits);
      this.#bits = wider;
    }
    this.#bits[line >> 3] = (this.#bits[line >> 3] ?? 0) | (1 << (line & 7));
    this.size++;
  }
}
