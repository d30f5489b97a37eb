import { resolve } from 'node:path';
import { build, type Plugin } from 'esbuild';

/** `import text from './script.ts?inline'` gives that script or style sheet, bundled for a browser. */
export const inlineBundles: Plugin = {
  name: 'inline-bundles',
  setup(outer) {
    outer.onResolve({ filter: /\?inline$/ }, ({ path, resolveDir }) => ({
      // Without its extension, so that no other plugin takes it for a style sheet.
      path: 'inline',
      suffix: `?${path.replace(/\W/g, '-')}`,
      namespace: 'inline',
      pluginData: resolve(resolveDir, path.replace(/\?inline$/, '')),
    }));
    outer.onLoad({ filter: /./, namespace: 'inline' }, async ({ pluginData }) => {
      const { outputFiles } = await build({
        entryPoints: [pluginData],
        bundle: true,
        minify: true,
        write: false,
        format: 'iife',
        platform: 'browser',
        target: 'es2022',
      });
      return { contents: outputFiles[0]?.text ?? '', loader: 'text' };
    });
  },
};
