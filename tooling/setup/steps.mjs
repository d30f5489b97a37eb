import { statSync } from 'node:fs';
import { join } from 'node:path';
import { systemToolchain } from '../native/toolchain.mjs';
import { must, root } from './shell.mjs';

const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

export function install() {
  if (modified('node_modules/.package-lock.json') >= modified('package-lock.json')) return;
  must('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund']);
}

export function build(args = [], env = {}) {
  // Part of turbo's cache key, so that installing or changing a compiler builds the native code again.
  const NATIVE_TOOLCHAIN = systemToolchain()?.identity ?? 'none';
  must('turbo', ['run', 'build', '--concurrency=3', ...args], { NATIVE_TOOLCHAIN, ...env });
}
