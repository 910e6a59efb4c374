export const CHUNK_LIMITS = {
  /** Each pass has its own work tables, and PostgreSQL keeps a lock for each of those until the commit. */
  passes: 16,
  /** A pass takes some time however few its rows are, so it covers at least this many of the file's. */
  minRows: 30_000,
  /** A chunk with fewer rows than this waits for more. */
  enoughRows: 8000,
  /** The chunks of a direct load double in size, so that a refused row wastes little of what was done. */
  firstLoadedRows: 60_000,
  maxLoadedRows: 250_000,
  /** Rows that cannot be sent as they are read are sent in blocks of this many cells. */
  blockCells: 70_000,
  /** How many cells are read ahead during a pass. */
  waitingCells: 200_000,
};

/** How many of the file's rows have been read, and how many it probably has. */
export interface ReadProgress {
  read: number;
  expected: number;
}

/** Whether the rows after the first `start` are enough of the file for a pass. */
export const isPartOfFile = ({ read, expected }: ReadProgress, start: number) =>
  read - start >= Math.max(expected / CHUNK_LIMITS.passes, CHUNK_LIMITS.minRows);

/** A short chunk waits for at most half of the rest of the file, because the last pass cannot overlap with the reading. */
export function isWorthPass(progress: ReadProgress, start: number, chunkRows: number): boolean {
  const { read, expected } = progress;
  return isPartOfFile(progress, start) && (chunkRows >= CHUNK_LIMITS.enoughRows || read - start >= expected - read);
}
