import { spawn } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { softwareAdapterEnv } from '../setup/adapter.mjs';
import { findProgram, root } from '../setup/shell.mjs';
import { condaFolder } from '../setup/system-packages.mjs';

export { findProgram, root };

export const cli = join(root, 'apps/cli/bin/kernspan.js');

/** Variables that give Dawn a software adapter; undefined where there is none. */
export const adapterEnv = softwareAdapterEnv();

/** For `describe.skipIf(lacks(x))`. On Linux CI nothing that can be installed may be missing, so it never skips. */
export const lacks = (found) => !found && !(process.env.CI && process.platform === 'linux');

/** The folder of a package in `CONDA_PACKAGES`, if it is installed. */
export const condaPackage = (name) => (existsSync(condaFolder(name)) ? condaFolder(name) : undefined);

/** A folder holding these files and a link to the repository's `node_modules`, removed after the test. */
export function project(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'kernspan-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  if (!Object.keys(files).some((name) => name.startsWith('node_modules/'))) {
    symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'));
  }
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/**
 * Starts a process, which is killed after the test. Await the result for `{ status, signal, stdout, stderr }`;
 * before that it has `child`, and `printed(text)` to wait for output on stdout.
 */
export function exec(command, args, { env, input, ...options } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(KERNSPAN|OTEL)_|_COLOR$/.test(name));
  const child = spawn(command, args, {
    env: { ...Object.fromEntries(inherited), XDG_RUNTIME_DIR: tmpdir(), ...adapterEnv, ...env },
    ...options,
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name]?.setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin?.on('error', () => {}).end(input);
  const done = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status, signal) => resolve({ status, signal, ...output }));
  });
  const printed = (text) =>
    new Promise((resolve, reject) => {
      const check = () => output.stdout.includes(text) && resolve(output.stdout);
      child.stdout.on('data', check);
      check();
      done.then(() => reject(new Error(`Exited without printing "${text}":\n${output.stderr}`)), reject);
    });
  return Object.assign(done, { child, printed });
}

export const node = (args, options) => exec(process.execPath, args, options);

export const kernspan = (args, options) => node([cli, ...args], options);
