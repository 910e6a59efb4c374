import { counted, figure } from '../core/wording.js';
import type { Progress } from '../index.js';

const WIDTH = 24;
const REDRAW = 100;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const LABELS = {
  surveying: 'Looking ahead',
  geocoding: 'Finding addresses',
  reading: 'Reading',
  waiting: 'Waiting for another import or writer',
  comparing: 'Comparing',
  writing: 'Writing',
  committing: 'Committing',
};

/** One line that is redrawn on a terminal. It prints nothing to a pipe or a file. */
export class ProgressBar {
  readonly #started = Date.now();
  readonly #timer: NodeJS.Timeout | undefined;
  #latest: Progress | undefined;
  #drawn = false;

  constructor(readonly stream: NodeJS.WriteStream) {
    if (stream.isTTY) this.#timer = setInterval(() => this.#draw(), REDRAW);
  }

  readonly update = (progress: Progress): void => {
    const isNewPhase = progress.phase !== this.#latest?.phase;
    this.#latest = progress;
    // SQLite blocks the timer while it works, so a new phase is drawn at once.
    if (isNewPhase && this.#drawn) this.#draw();
  };

  stop(): void {
    clearInterval(this.#timer);
    if (this.#drawn) this.stream.write('\r\x1b[K');
  }

  #draw(): void {
    if (!this.#latest) return;
    const elapsed = Date.now() - this.#started;
    const parts = [SPINNER.charAt(Math.floor(elapsed / REDRAW) % SPINNER.length)];
    const { phase, rows, failed, fraction } = this.#latest;
    const filled = Math.round(fraction * WIDTH);
    parts.push(LABELS[phase]);
    if (phase === 'reading' || phase === 'surveying')
      parts.push(`${'█'.repeat(filled)}${'░'.repeat(WIDTH - filled)} ${Math.floor(fraction * 100)}%`);
    if (rows > 0) parts.push(counted(rows, 'row') + (failed > 0 ? `, ${figure(failed)} failed` : ''));
    parts.push(`${Math.floor(elapsed / 1000)}s`);
    this.stream.write(`\r${parts.join('  ').slice(0, (this.stream.columns || 80) - 1)}\x1b[K`);
    this.#drawn = true;
  }
}
