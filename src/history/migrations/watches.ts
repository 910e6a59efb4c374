import type { Migration } from 'kysely';

/** Times are milliseconds since 1970, by the clock of the state's database. */
export function watchMigrations(isPostgres: boolean): Record<string, Migration> {
  const time = isPostgres ? 'double precision' : 'real';
  return {
    '003-watches': {
      async up({ schema }) {
        await schema
          .createTable('lading_watches')
          .addColumn('name', 'text', (column) => column.primaryKey())
          .addColumn('holder', 'text')
          .addColumn('renewed', time)
          .addColumn('hand', 'text')
          .addColumn('passed', time)
          .addColumn('faults', 'text', (column) => column.notNull().defaultTo('[]'))
          .execute();
        await schema
          .createTable('lading_watch_files')
          .addColumn('watch', 'text', (column) => column.notNull())
          .addColumn('name', 'text', (column) => column.notNull())
          .addColumn('seen', 'text')
          .addColumn('since', time)
          .addColumn('taken', 'text')
          .addColumn('sha256', 'text')
          .addColumn('run', 'text')
          .addPrimaryKeyConstraint('lading_watch_files_key', ['watch', 'name'])
          .execute();
      },
    },
    '006-watch-growth': {
      async up({ schema }) {
        await schema.alterTable('lading_watch_files').addColumn('prefixes', 'text').execute();
        await schema.alterTable('lading_watch_files').addColumn('unended', 'text').execute();
      },
    },
  };
}
