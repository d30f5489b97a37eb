// `npm run prebuilds [SYSTEM…]`: cross-compiles every package's native targets into its prebuilds/ folder.
import { readdirSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fail, root } from '../setup/shell.mjs';
import { installCondaPackage } from '../setup/system-packages.mjs';
import { buildTargets } from './targets.mjs';

const ZIG_VERSION = '0.15.2';

// The oldest systems that Node 20 itself supports.
const ZIG_TARGETS = {
  'linux-x64': 'x86_64-linux-gnu.2.28',
  'linux-arm64': 'aarch64-linux-gnu.2.28',
  'darwin-arm64': 'aarch64-macos.11.0',
};

const systems = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ZIG_TARGETS);
for (const system of systems.filter((name) => !Object.hasOwn(ZIG_TARGETS, name))) {
  fail(`There are no prebuilds for "${system}". Choose from ${Object.keys(ZIG_TARGETS).join(', ')}.`);
}
const zig =
  installCondaPackage('zig', ZIG_VERSION, { dependencies: true }) ??
  fail('Install micromamba, which fetches zig from conda-forge.');

for (const system of systems) {
  const [platform, arch] = system.split('-');
  const command = [join(zig, 'bin', 'zig'), 'c++', '-target', ZIG_TARGETS[system]];
  const toolchain = { command, platform, arch, identity: `zig ${ZIG_VERSION} ${ZIG_TARGETS[system]}` };
  for (const name of readdirSync(join(root, 'packages'))) {
    const folder = join(root, 'packages', name);
    const destination = join(folder, 'prebuilds', system);
    rmSync(destination, { recursive: true, force: true });
    const built = await buildTargets(toolchain, folder, destination, { linkFlags: ['-s'] }).catch((error) =>
      fail(error.message),
    );
    for (const path of Object.values(built)) console.log(relative(root, path));
  }
}
