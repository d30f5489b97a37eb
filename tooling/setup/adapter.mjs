import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { root } from './shell.mjs';

const SWIFTSHADER_MANIFESTS = [
  '/usr/lib/chromium/vk_swiftshader_icd.json',
  '/usr/lib64/chromium-browser/vk_swiftshader_icd.json',
  '/opt/google/chrome/vk_swiftshader_icd.json',
];

/** The variables that make Dawn use SwiftShader, or undefined where it is not installed. */
export function softwareAdapterEnv() {
  const manifest = SWIFTSHADER_MANIFESTS.find((path) => existsSync(path));
  return manifest && { VK_ICD_FILENAMES: manifest };
}

export function hasAdapter(env = {}) {
  const probe = `
    const gpu = (await import('webgpu')).create([]);
    process.exit((await gpu.requestAdapter()) && gpu ? 0 : 1);`;
  const options = { cwd: root, env: { ...process.env, ...env }, stdio: 'ignore', timeout: 60_000 };
  return spawnSync(process.execPath, ['--input-type=module', '--eval', probe], options).status === 0;
}
