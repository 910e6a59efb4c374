import { milliseconds } from '../../config/duration.js';
import type { Connection, Workspace } from '../../config/workspace.js';
import { LadingError, type Location } from '../../core/errors.js';
import { TargetCatalog, toLadingError } from '../../run/prepare/catalog.js';
import { connect } from '../../targets/connect.js';
import { connectScratch } from '../../targets/scratch.js';
import type { Table } from '../../targets/target.js';

/** A connection that a pipeline reads through. Its writes each make their own. */
export interface OpenConnection {
  connection: Connection;
  catalog: TargetCatalog;
}

/** A table of one connection. */
export interface ConnectedTable {
  link: OpenConnection;
  table: Table;
}

export const isSameTable = (a: ConnectedTable, b: ConnectedTable) =>
  a.link === b.link && (a.table.partOf ?? a.table.id) === (b.table.partOf ?? b.table.id);

/** Opens each connection once for a pipeline and all that it calls. */
export class Connections {
  /** What its imports share, such as a service's token. */
  readonly shared = new Map();
  readonly #links = new Map<string, Promise<OpenConnection>>();
  #scratch: Promise<TargetCatalog> | undefined;

  constructor(readonly workspace: Workspace) {}

  open(name: string | undefined, base: string, place: Location): Promise<OpenConnection> {
    const connection = this.workspace.connection(name, base, place);
    const { url, folder, embedded } = connection;
    const id = /^sqlite:/i.test(url) ? `${folder} ${url}` : url;
    const lockTimeout = milliseconds(this.workspace.settings.value.lockTimeout ?? '10m');
    const opening =
      this.#links.get(id) ??
      connect(url, { folder, intent: 'plan', create: embedded, lockTimeout, shared: this.shared }).then(
        (target) => ({ connection, catalog: new TargetCatalog(target) }),
        (error: unknown) => {
          throw new LadingError(toLadingError(error, undefined).issues.map((issue) => ({ ...place, ...issue })));
        },
      );
    this.#links.set(id, opening);
    return opening;
  }

  /** For a step that needs no database. */
  scratch(): Promise<TargetCatalog> {
    this.#scratch ??= connectScratch().then((target) => new TargetCatalog(target));
    return this.#scratch;
  }

  async interrupt(): Promise<void> {
    await this.#each((link) => link.catalog.target.interrupt());
  }

  async close(): Promise<void> {
    await this.#each((link) => link.catalog.target.close());
    await this.#scratch?.then(({ target }) => target.close());
  }

  #each(work: (link: OpenConnection) => Promise<void>): Promise<unknown> {
    return Promise.allSettled([...this.#links.values()].map((opening) => opening.then(work)));
  }
}
