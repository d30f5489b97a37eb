import { hasAdapter, softwareAdapterEnv } from './adapter.mjs';
import { SOFTWARE_ADAPTER_PACKAGES } from './requirements.mjs';
import { fail, must } from './shell.mjs';
import { build, install } from './steps.mjs';
import { installDebianPackages } from './system-packages.mjs';

function workingSoftwareAdapter() {
  const env = softwareAdapterEnv();
  return env && hasAdapter(env) ? env : undefined;
}

function softwareAdapter() {
  let env = workingSoftwareAdapter();
  if (!env) {
    const command = installDebianPackages(SOFTWARE_ADAPTER_PACKAGES);
    env = workingSoftwareAdapter();
    const fix = command ? `On Debian, run: ${command}` : 'To see why, run: npx kernspan doctor';
    if (!env) fail(`There is no GPU, and no software adapter that works. ${fix}`);
  }
  console.error('There is no GPU, so this runs on SwiftShader. To use it for your own programs:');
  console.error(`  export VK_ICD_FILENAMES=${env.VK_ICD_FILENAMES}\n`);
  return env;
}

install();
build();
const env = hasAdapter() ? {} : softwareAdapter();
console.error('$ npx kernspan run -- node examples/webgpu.mjs');
must('node', ['apps/cli/bin/kernspan.js', 'run', '--', 'node', 'examples/webgpu.mjs'], env);
