import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { milliseconds } from '../config/duration.js';
import type { Connection, Workspace } from '../config/workspace.js';
import { LadingError, messageOf, TransientError } from '../core/errors.js';
import { quoted } from '../core/wording.js';
import { connect } from '../targets/connect.js';
import { type Table, type Target, UnconfirmedCommitError } from '../targets/target.js';
import { addressOf, findConnection, isTargetOf } from './address.js';
import { eraseFromBucket, uploadFolder } from './files/bucket.js';
import { RunFolder } from './files/run-folder.js';
import { erasePurgedCopies, requireUploaded } from './files/sync.js';
import { isAlive, thisProcess } from './owner.js';
import { hasLanded, type RunRecord } from './record.js';
import { recoverRowModeRun } from './recovery/row-mode-runs.js';
import { recoverServiceRun } from './recovery/service-runs.js';
import { assumeLanded, tablesOverlap } from './related-runs.js';
import { openStore, type RunStore } from './store/run-store.js';

const DEFAULT_RETENTION = '45d';
const MARK_TIMEOUT = 30_000;
const POLL = 50;

/** A workspace's runs. */
export class History {
  private constructor(
    readonly workspace: Workspace,
    readonly store: RunStore,
  ) {}

  /** Opens it, and makes it if this is its first use. */
  static async open(workspace: Workspace): Promise<History> {
    const home = History.#home(workspace);
    try {
      await mkdir(home, { recursive: true, mode: 0o700 });
      if (!existsSync(join(home, '.gitignore'))) await writeFile(join(home, '.gitignore'), '*\n');
    } catch (error) {
      throw new TransientError(
        `Cannot keep the history in ${home}: ${messageOf(error)}. Use a --workspace that you can write to`,
      );
    }
    return new History(workspace, await openStore(workspace.state ?? join(home, 'state.db'), workspace.folder));
  }

  /** Opens it only if there is one, so that looking leaves nothing behind. */
  static openIfAny(workspace: Workspace): Promise<History> | undefined {
    return workspace.state || existsSync(join(History.#home(workspace), 'state.db'))
      ? History.open(workspace)
      : undefined;
  }

  static #home = (workspace: Workspace) => join(workspace.folder, '.lading');

  folderOf(id: string): RunFolder {
    return RunFolder.of(this.workspace, id);
  }

  /** Enters a run that starts. One that was queued, or whose process died, keeps its entry and its stored file. */
  async begin(run: RunRecord): Promise<RunFolder> {
    const [known] = await this.store.find({ id: run.run });
    if (!known) await this.store.add(run);
    else {
      await this.store.change(run.run, (now) => {
        if ((now.status === 'queued' || now.status === 'interrupted') && !now.pending && !hasLanded(now))
          return { ...run, user: now.user, file: run.file || now.file };
        throw new LadingError(`Run ${run.run} is ${now.status}, so it cannot start again`);
      });
    }
    this.store.fence(run.run, run.owner);
    const folder = this.folderOf(run.run);
    await folder.create();
    return folder;
  }

  /** Takes out a run that wrote nothing, and that another stands in for. */
  async remove(id: string): Promise<void> {
    await eraseFromBucket(this.workspace, id);
    await this.folderOf(id).erase();
    await this.store.remove(id);
  }

  /** Takes an id, or the start of only one. */
  async find(id: string): Promise<RunRecord> {
    const [exact] = await this.store.find({ id });
    const [found, other] = exact ? [exact] : id.length < 4 ? [] : await this.store.find({ prefix: id, limit: 2 });
    if (found && !other) return found;
    throw new LadingError(
      other
        ? `Several runs start with ${quoted(id)}. Give more of the id`
        : `There is no run ${quoted(id)}. List them with: lading runs`,
    );
  }

  /** The folder of a run whose files are needed. */
  requireFolder(run: RunRecord): RunFolder {
    const folder = this.folderOf(run.run);
    if (run.purged)
      throw new LadingError(
        `The file and the values of run ${run.run} were erased on ${run.purged.slice(0, 10)}, by purge or by the retention setting`,
      );
    if (!existsSync(folder.path))
      throw new LadingError(
        `The files of run ${run.run} are not in this workspace. Run the command where the import ran`,
      );
    requireUploaded(this, run, folder.path);
    return folder;
  }

  /**
   * Commits a target so that, wherever a crash falls, the history can learn the truth: it first notes the target's mark
   * and what the commit will mean. Gives false if the commit succeeded and the history could not be told yet.
   */
  async commit(
    id: string,
    target: Target,
    connection: Connection,
    outcome: Partial<RunRecord>,
    onReady: () => void,
  ): Promise<boolean> {
    // What a service has saved stays, whether or not the bucket can be told.
    await uploadFolder(this.workspace, id).catch((error: unknown) => {
      if (target.capabilities.transactions) throw error;
    });
    if (!target.capabilities.transactions) return this.#tell(id, outcome);
    const mark = await target.mark(`${id} ${outcome.status}`);
    const pending = { owner: thisProcess(), mark, outcome };
    // The next holder of the tables' locks may settle this commit first, and may even undo the run.
    const isOwn = (run: RunRecord) => run.pending?.outcome.status === outcome.status && run.pending?.mark === mark;
    await this.store
      .change(id, () => ({ pending }))
      .catch((error: unknown) => {
        throw new TransientError(
          `Cannot write the history: ${messageOf(error)}. Check its database and the disk's free space`,
        );
      });
    try {
      onReady();
      await target.commit();
    } catch (error) {
      const landed = error instanceof UnconfirmedCommitError ? await this.wasCommitted(mark, connection) : false;
      if (landed === undefined) {
        await this.store
          .change(id, (run) => (isOwn(run) ? { pending: { ...pending, owner: undefined }, ...interrupted(run) } : {}))
          .catch(() => {});
        throw new LadingError(
          `The database did not answer the commit: ${messageOf(error)}. Either all of it landed or none did. Once it is back, see which with: lading show ${id}`,
        );
      }
      if (!landed) {
        await this.store.change(id, (run) => (isOwn(run) ? { pending: undefined } : {})).catch(() => {});
        throw error instanceof UnconfirmedCommitError
          ? new TransientError(
              `The connection was lost at the commit, which did not succeed: ${error.message}. Run it again`,
            )
          : error;
      }
    }
    return this.#tell(id, outcome, (run) => isOwn(run) || !(run.pending || run.undone));
  }

  #tell(id: string, outcome: Partial<RunRecord>, isDue = (_: RunRecord) => true): Promise<boolean> {
    return this.store
      .change(id, (run) => (isDue(run) ? { ...outcome, pending: undefined } : {}))
      .then(
        () => true,
        () => false,
      );
  }

  /**
   * Records the outcome of other runs' commits to these tables, whose locks the caller holds. A commit frees the locks
   * before its run can tell the history, so without this the guards would miss the run that came just before.
   */
  async resolvePendingCommits(connection: Connection, tables: Table[]): Promise<void> {
    for (const run of await this.store.find({ unsettled: true })) {
      const { pending } = run;
      // `tidy` settles the runs whose process has died.
      if (!pending?.owner || !isAlive(pending.owner) || run.target !== addressOf(connection)) continue;
      const written = assumeLanded(run).manifest?.records ?? [];
      if (!written.some(({ table }) => tables.some((locked) => tablesOverlap(table, locked)))) continue;
      const isSame = (now: RunRecord | undefined) => JSON.stringify(now?.pending) === JSON.stringify(pending);
      const landed = await this.wasCommitted(pending.mark, connection);
      if (landed !== undefined) {
        // A run deletes its mark only after it has told the history, so "not landed" is believed only if it has not.
        await this.store.change(run.run, (now) =>
          isSame(now) ? { ...(landed && pending.outcome), pending: undefined } : {},
        );
        continue;
      }
      // Without a mark, only the run itself can say. If it does not, the guards assume the worst.
      const deadline = Date.now() + MARK_TIMEOUT;
      while (Date.now() < deadline && isAlive(pending.owner) && isSame((await this.store.find({ id: run.run }))[0]))
        await sleep(POLL);
    }
  }

  /** Settles the runs whose process has died, and erases what is past its retention. With `only`, asks no other target. */
  async recoverAndExpire(only?: Connection): Promise<void> {
    for (const run of await this.store.find({ unsettled: true })) {
      const { pending } = run;
      const owner = pending ? pending.owner : run.owner;
      if (owner && isAlive(owner)) continue;
      const sent = await this.#settle(run, only);
      let landed: boolean | undefined = false;
      if (pending) {
        const connection = only ?? (await findConnection(run, this.workspace));
        landed = isTargetOf(connection, run) ? await this.wasCommitted(pending.mark, connection) : undefined;
      }
      await this.store.change(run.run, (now) => {
        // Another process may have settled it meanwhile, or taken it over.
        if (JSON.stringify([now.pending, now.owner]) !== JSON.stringify([pending, run.owner])) return {};
        return landed
          ? { ...pending?.outcome, pending: undefined }
          : { ...sent, ...interrupted(now), pending: landed === false ? undefined : pending };
      });
    }
    await erasePurgedCopies(this);
    await this.#purgeExpired();
  }

  async #purgeExpired(): Promise<void> {
    const retention = milliseconds(this.workspace.settings.value.retention ?? DEFAULT_RETENTION);
    const before = new Date(Math.max(Date.now() - retention, 0)).toISOString();
    for (;;) {
      const runs = (await this.store.expired(before)).filter(
        ({ pending }) => !(pending?.owner && isAlive(pending.owner)),
      );
      if (runs.length === 0) return;
      for (const run of runs) await this.purge(run);
    }
  }

  /** Only a run into a service, or in rows mode, has a manifest before it ends. What it had written stays. */
  async #settle(run: RunRecord, known: Connection | undefined): Promise<Partial<RunRecord>> {
    if ((run.status !== 'running' && !run.isStranded) || !run.manifest) return {};
    // Another machine's copy of the folder would say that nothing was sent.
    if (run.owner.host !== hostname()) return { isStranded: true };
    const folder = this.folderOf(run.run);
    if (!existsSync(folder.path)) return { isStranded: undefined };
    const wasCommitted = async (mark: string | undefined) =>
      this.wasCommitted(mark, known && isTargetOf(known, run) ? known : await findConnection(run, this.workspace));
    const settled = await (run.mode === 'rows'
      ? recoverRowModeRun(run, folder, wasCommitted)
      : recoverServiceRun(run, folder));
    // Until the bucket has that, other machines must not go by what it has.
    const isStranded = await uploadFolder(this.workspace, run.run).then(
      () => undefined,
      () => true as const,
    );
    return { ...settled, isStranded };
  }

  async purge({ run: id }: RunRecord): Promise<RunRecord> {
    await eraseFromBucket(this.workspace, id);
    await this.folderOf(id).erase();
    return this.store.change(id, ({ purged }) => ({ purged: purged ?? new Date().toISOString() }));
  }

  /** SQLite's log keeps what was deleted until it is written over. */
  async truncateLog(): Promise<void> {
    if (!this.workspace.state) await sql`PRAGMA wal_checkpoint(TRUNCATE)`.execute(this.store.db);
  }

  close(): Promise<void> {
    return this.store.close();
  }

  async wasCommitted(mark: string | undefined, { url, folder }: Connection): Promise<boolean | undefined> {
    if (mark === undefined) return undefined;
    let target: Target | undefined;
    try {
      target = await connect(url, { folder, intent: 'plan', create: false, lockTimeout: MARK_TIMEOUT });
      return await target.wasCommitted(mark);
    } catch {
      return undefined;
    } finally {
      await target?.close();
    }
  }
}

const interrupted = ({ status }: RunRecord): Partial<RunRecord> =>
  status === 'running' ? { status: 'interrupted' } : {};
