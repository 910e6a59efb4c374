// Loading in blocks, for when a single stream cannot be used.

/** Sends each block while the next is being built. */
export async function sendPipelined<Block>(
  blocks: AsyncIterable<Block>,
  send: (block: Block) => Promise<void>,
): Promise<void> {
  let sending: Promise<void> | undefined;
  try {
    for await (const block of blocks) {
      await sending;
      sending = send(block);
      // Prevents an unhandled rejection before it is awaited, at the next block or at the end.
      sending.catch(() => {});
    }
  } finally {
    await sending;
  }
}

/** Groups pieces into blocks whose sizes add up to at least `size`. */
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
