// Node ends a process in silence once all that is left is a promise that nothing can settle.

/** A plugin's function will never finish. */
export class Stalled extends Error {
  constructor() {
    super('The plugin returned a promise that never settles. Make it resolve or reject on every path');
  }
}

const waiting = new Set<(error: Stalled) => void>();

/** The last to start may be what the others wait for. The immediate makes Node come back here if they stall too. */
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
