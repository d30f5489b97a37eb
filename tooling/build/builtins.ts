import { createRequire } from 'node:module';
import type { Plugin } from 'esbuild';

const require = createRequire(import.meta.url);
const NAMESPACE = 'builtin';

/**
 * For a CommonJS bundle that must start fast. Each of Node's modules is required once, not once for each importer, and
 * without esbuild's copy of all its members. Named imports are read at start-up, so a program that later replaces
 * `fs.readSync` does not reach them. `standIns` maps a module to the file that takes its place.
 */
export function capturedBuiltins(standIns: Readonly<Record<string, string>>): Plugin {
  return {
    name: 'captured-builtins',
    setup(build) {
      build.onResolve({ filter: /^node:/ }, ({ path, kind }) => {
        if (kind !== 'import-statement') return { path, external: true };
        const standIn = standIns[path];
        return standIn ? { path: standIn } : { path, namespace: NAMESPACE };
      });
      build.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => {
        const members = Object.keys(require(path)).map(
          (name) => `export const ${name} = /* @__PURE__ */ member('${name}');`,
        );
        const lines = [`const all = require('${path}');`, 'const member = (name) => all[name];', ...members];
        return { contents: [...lines, 'export default all;'].join('\n') };
      });
    },
  };
}
