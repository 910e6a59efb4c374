import { defineConfig } from 'vite';

export default defineConfig({
  build: {
    outDir: '../dist/web',
    emptyOutDir: true,
    license: { fileName: 'LICENSES.md' },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 1000,
    // The components mark themselves for React's server rendering, which the app does not use.
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
  },
});
