// Loading in blocks, where one unbroken stream will not do.

/** Sends each block while the next is being made. */
export async function sendPipelined<Block>(
  blocks: AsyncIterable<Block>,
  send: (block: Block) => Promise<void>,
): Promise<void> {
  let sending: Promise<void> | undefined;
  try {
    for await (const block of blocks) {
      await sending;
      sending = send(block);
      // It is awaited at the next block or at the end. Until then, a failure must not count as unhandled.
      sending.catch(() => {});
    }
  } finally {
    await sending;
  }
}

/** Gathers pieces until their sizes add up to `size`. */
export async function* blocksOf<Piece>(
  pieces: AsyncIterable<Piece>,
  size: number,
  sizeOf: (piece: Piece) => number,
): AsyncGenerator<Piece[]> {
  let block: Piece[] = [];
  let filled = 0;
  for await (const piece of pieces) {
    block.push(piece);
    filled += sizeOf(piece);
    if (filled < size) continue;
    yield block;
    [block, filled] = [[], 0];
  }
  if (block.length > 0) yield block;
}
