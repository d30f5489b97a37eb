import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../setup/shell.mjs';

export const readManifest = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));

/** The folders of the packages that are published, by name. */
export function publishedPackages() {
  const folders = ['packages', 'apps'].flatMap((group) =>
    readdirSync(join(root, group)).map((name) => join(root, group, name)),
  );
  const published = folders.filter((folder) => !readManifest(folder).private);
  return new Map(published.map((folder) => [readManifest(folder).name, folder]));
}

/** An empty folder outside the checkout, removed at exit. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'kernspan-release-')));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs npm and returns what it printed. */
export function npm(args, cwd, env = process.env) {
  const shell = process.platform === 'win32';
  const options = {
    cwd,
    env,
    shell,
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
    maxBuffer: 64 << 20,
  };
  return execFileSync('npm', shell ? args.map((arg) => `"${arg}"`) : args, options);
}

/** Packs what is already built. Returns the tarballs' paths, by package name. */
export function packAll(destination) {
  const workspaces = [...publishedPackages().keys()].map((name) => `--workspace=${name}`);
  const args = ['pack', '--json', '--ignore-scripts', `--pack-destination=${destination}`, ...workspaces];
  const packed = Object.values(JSON.parse(npm(args, root)));
  return new Map(packed.map(({ name, filename }) => [name, join(destination, filename)]));
}
