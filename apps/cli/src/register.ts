// `kernspan/register` for `--import`, which can also wait for plugins that start asynchronously.
import { createRequire } from 'node:module';

createRequire(import.meta.url)('./preload.cjs');
await Reflect.get(globalThis, Symbol.for('kernspan.registered'));
