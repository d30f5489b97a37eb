// The root's `prepare` script. To install from git, npm clones the repository, runs `npm install` in the clone and
// packs its root, which by itself would be unusable. This turns that throwaway clone into the CLI with all its
// dependencies. Anywhere else it does nothing.
import { cpSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { root } from '../setup/shell.mjs';
import { build } from '../setup/steps.mjs';
import { npm, packAll, publishedPackages, readManifest, scratchFolder } from './pack.mjs';

const CLI = 'apps/cli';

// Both are npm's doing. The name of the folder guards a checkout, which this would ruin, against a stray variable.
const isNpmsClone = Boolean(process.env._PACOTE_NO_PREPARE_) && basename(root).startsWith('git-clone');

function installPackagesUnderCli() {
  const staging = join(root, 'dist');
  mkdirSync(staging);
  writeFileSync(join(staging, 'package.json'), '{}');
  const tarballs = [...packAll(scratchFolder()).values()];
  npm(['install', '--prefix=.', '--prefer-offline', '--ignore-scripts', '--no-audit', ...tarballs], staging);

  const modules = join(staging, 'node_modules');
  for (const [name, folder] of publishedPackages()) {
    const compiled = join(folder, 'build', 'release');
    if (existsSync(compiled)) cpSync(compiled, join(modules, name, 'build', 'release'), { recursive: true });
  }
  rmSync(join(root, CLI), { recursive: true });
  renameSync(join(modules, 'kernspan'), join(root, CLI));
  renameSync(modules, join(root, CLI, 'node_modules'));
}

function pointRootAtCli() {
  const { name, version, description, license, type, engines, exports } = readManifest(join(root, CLI));
  const moved = JSON.parse(JSON.stringify(exports), (_, value) =>
    typeof value === 'string' ? value.replace('./', `./${CLI}/`) : value,
  );
  const { bin } = readManifest(root);
  const manifest = { name, version, description, license, type, engines, bin, exports: moved, files: [CLI] };
  writeFileSync(join(root, 'package.json'), JSON.stringify(manifest, null, 2));
}

if (isNpmsClone) {
  build([], { SKIP_TYPES: '' });
  installPackagesUnderCli();
  pointRootAtCli();
}
