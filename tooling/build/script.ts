import type { Options } from 'tsup';

const OPENING = '(function (module, require, __filename, importModule) {';

/** Makes a CommonJS bundle one function expression, for `vm.Script`. Such a script is handed its `import()`. */
export const asScript: NonNullable<Options['plugins']>[number] = {
  name: 'as-script',
  renderChunk: (code) => ({ code: `${OPENING}${code.replace(/\bimport\(/g, 'importModule(')}\n})` }),
};
