import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // A zone far from UTC, with a half hour, shows any date that moves with the machine.
    env: { TZ: 'Asia/Kolkata' },
  },
});
