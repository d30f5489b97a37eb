import { dirname, join } from 'node:path';
import { condaPackage } from 'kernspan-test-support';
import { buildNative, buildStandIn, toolchain } from 'kernspan-test-support/native';

const HEADERS = ['cuda-cupti-dev', 'cuda-cudart-dev_linux-64', 'cuda-crt-dev_linux-64', 'cuda-nvtx-dev'];
const folders = HEADERS.map(condaPackage);

export const isLinuxX64 = process.platform === 'linux' && process.arch === 'x64';
export const hasTools = Boolean(toolchain) && folders.every(Boolean);

export const includeFolder = (folder) => join(folder, 'targets/x86_64-linux/include');
export const includeFlags = () => folders.flatMap((folder) => ['-isystem', includeFolder(folder)]);

/** The real agent, a stand-in driver and CUPTI built against NVIDIA's headers, and programs that use them. */
export async function buildAll() {
  const { 'kernspan-cuda.so': agent } = await buildNative('packages/backend-cuda');
  const build = (file, source, flags = [], linkFlags = []) =>
    buildStandIn(file, { sources: [source], flags: [...includeFlags(), '-O0', ...flags], linkFlags });
  const driver = await build('libcuda.so.1', 'tooling/stand-ins/cupti/driver.cc');
  const toDriver = [driver, `-Wl,-rpath,${dirname(driver)}`, '-ldl'];
  const buildCupti = (flags) => build('libcupti.so.13', 'tooling/stand-ins/cupti/cupti.cc', flags, toDriver);
  const [cupti, olderCupti] = await Promise.all([buildCupti([]), buildCupti(['-DWITHOUT_SINGLE_CALLS'])]);
  const source = 'packages/backend-cuda/test/fixtures/program.cc';
  const toCupti = [...toDriver, cupti, `-Wl,-rpath,${dirname(cupti)}`];
  const [program, addon, lazy, now] = await Promise.all([
    build('program', source, [], toDriver),
    build('addon.node', source, ['-DADDON'], toDriver),
    build('profiles', source, ['-DPROFILES'], [...toCupti, '-Wl,-z,lazy']),
    build('profiles', source, ['-DPROFILES'], [...toCupti, '-Wl,-z,now,-z,relro']),
  ]);
  return { agent, driver, cupti, olderCupti, program, addon, profiles: { lazy, now } };
}
