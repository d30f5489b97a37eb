interface Compiled<Exports> {
  readonly exports: Exports;
  /** Keeps what V8 has compiled so far for later processes, unless that is kept already. Never throws. */
  saveCache(): void;
}

type Wrapper = (
  module: { exports: unknown },
  require: NodeJS.Require,
  filename: string,
  importModule: (url: string) => Promise<unknown>,
) => void;

/** A cache serves only processes with the same V8 flags, so the few that have some would displace the usual one. */
const mayHaveV8Flags = () =>
  /(^| )--(?!require|import|eval|print|enable-source-maps|env-file)/.test(
    `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`,
  );

/**
 * Runs a bundle from `asScript` in `tooling/build`, with V8's compiled code from a file beside it, where it has the same
 * trust as the bundle. That saves a quarter of the start-up's cost. Written by hand because Node 20 has no compile
 * cache, and the one in later versions, like the libraries for this, would also cache the program's own modules.
 */
export function runScript<Exports>(path: string): Compiled<Exports> {
  const { closeSync, openSync, readFileSync, renameSync, unlinkSync, writeFileSync } =
    process.getBuiltinModule('node:fs');
  const { Script } = process.getBuiltinModule('node:vm');
  const cachePath = `${path}.${process.versions.v8}-${process.arch}.cache`;
  const caches = !process.env.NODE_DISABLE_COMPILE_CACHE;
  const source = readFileSync(path);

  // V8 checks its own version and flags, but only the length of the source. So a cache starts with a copy of that.
  const readCache = () => {
    try {
      const cache = readFileSync(cachePath);
      return cache.subarray(0, source.length).equals(source) ? cache.subarray(source.length) : undefined;
    } catch {
      return undefined;
    }
  };
  const cachedData = caches ? readCache() : undefined;
  const script = new Script(source.toString(), { filename: path, ...(cachedData && { cachedData }) });
  const loaded = { exports: {} };
  const load = process.getBuiltinModule('node:module').createRequire(path);
  (script.runInThisContext() as Wrapper)(loaded, load, path, (url) => import(url));

  const writeCache = () => {
    // Not `Math.random`, which the program may have seeded.
    const draft = `${cachePath}.${process.pid}-${process.hrtime.bigint()}.cache`;
    const descriptor = openSync(draft, 'wx', 0o644);
    try {
      // On disk before it gets its name, because V8 would run damaged code.
      writeFileSync(descriptor, Buffer.concat([source, script.createCachedData()]), { flush: true });
      renameSync(draft, cachePath);
    } catch {
      unlinkSync(draft);
    } finally {
      closeSync(descriptor);
    }
  };
  return {
    exports: loaded.exports as Exports,
    saveCache() {
      try {
        if (caches && script.cachedDataRejected !== false && !mayHaveV8Flags()) writeCache();
      } catch {
        // A read-only install compiles each time.
      }
    },
  };
}
