// The quick tier: the main rules, on SQLite only, so it starts no server and no browser.
import { defineConfig } from 'vitest/config';
import full from './vitest.config.js';

const BEHAVIOUR =
  'blanks,columns,constraints,create,fixed-values,items,keys,plan,records,repeated-keys,rule-codes,templates,types,undo,value-errors';

export default defineConfig({
  test: {
    ...full.test,
    include: [
      'test/{error-codes,layers,reference}.test.ts',
      `test/behaviour/{${BEHAVIOUR}}.test.ts`,
      'test/formula/*.test.ts',
      'test/properties/{csv,notations,values}.test.ts',
      'test/sources/{every-format,fixed,import-xml}.test.ts',
      'test/services/rules.test.ts',
    ],
    testNamePattern: /^(?!.*\[(?:postgres|mysql))/,
    globalSetup: [],
    provide: { servers: {} },
  },
});
