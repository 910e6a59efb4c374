import type { Migration } from 'kysely';
import { queueMigrations } from '../queue/migrations.js';
import { watchMigrations } from '../watches/migrations.js';

/** A released migration never changes. Add another, with a later name. */
export function migrations(isPostgres: boolean): Record<string, Migration> {
  return {
    '001-runs': {
      async up({ schema }) {
        await schema
          .createTable('lading_runs')
          .addColumn('seq', isPostgres ? 'serial' : 'integer', (column) => column.primaryKey())
          .addColumn('id', 'text', (column) => column.notNull().unique())
          .addColumn('status', 'text', (column) => column.notNull())
          .addColumn('started', 'text', (column) => column.notNull())
          .addColumn('target', 'text')
          .addColumn('unsettled', 'integer', (column) => column.notNull())
          .addColumn('kept', 'integer', (column) => column.notNull())
          .addColumn('details', 'text', (column) => column.notNull())
          .execute();
        await schema.createIndex('lading_runs_unsettled').on('lading_runs').column('unsettled').execute();
        await schema.createIndex('lading_runs_kept').on('lading_runs').columns(['kept', 'started']).execute();
        await schema.createIndex('lading_runs_target').on('lading_runs').column('target').execute();
      },
    },
    '002-parts': {
      async up({ schema }) {
        await schema.alterTable('lading_runs').addColumn('parent', 'text').execute();
        await schema.createIndex('lading_runs_parent').on('lading_runs').columns(['parent', 'seq']).execute();
      },
    },
    ...watchMigrations(isPostgres),
    ...queueMigrations(isPostgres),
  };
}
