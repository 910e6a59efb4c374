// Node exits without an error when the only work left is a promise that will never settle.

/** A plugin's function will never finish. */
export class Stalled extends Error {
  constructor() {
    super('The plugin returned a promise that never settles. Make it resolve or reject on every path');
  }
}

const waiting = new Set<(error: Stalled) => void>();

/** Rejects the newest work, which the others may be waiting for. `setImmediate` makes Node emit `beforeExit` again if they stall too. */
function failLast(): void {
  const fail = [...waiting].at(-1);
  if (fail) setImmediate(() => fail(new Stalled()));
}

/** Does the work, and rejects if the process has nothing left that could finish it. */
export async function unlessStalled<T>(work: () => T | Promise<T>): Promise<T> {
  let fail: (error: Stalled) => void = () => {};
  if (!process.listeners('beforeExit').includes(failLast)) process.on('beforeExit', failLast);
  try {
    return await new Promise<T>((resolve, reject) => {
      fail = reject;
      waiting.add(fail);
      Promise.resolve(work()).then(resolve, reject);
    });
  } finally {
    waiting.delete(fail);
  }
}
