import { beforeAll, describe, expect, test } from 'vitest';
import { cudaEnv, hipEnv, noCuda, noHip, runScenarios } from './support';

const ANY_DRIVER = ['streams', 'windows', 'descriptor'];
const ALL = ['faults', ...ANY_DRIVER];

async function namesIn(files: string[]) {
  const modules = await Promise.all(files.map((file) => import(`./scenarios/${file}.mjs`)));
  return modules.flatMap((module) => Object.keys(module.default));
}

for (const [title, skip, files, env] of [
  ['on the stand-in HIP library', noHip, ALL, hipEnv],
  ['on the stand-in CUDA driver', noCuda, ANY_DRIVER, cudaEnv],
] as const) {
  describe.skipIf(skip)(title, async () => {
    let failures: ReturnType<typeof runScenarios>;
    beforeAll(async () => {
      failures = runScenarios(files, await env());
    });
    for (const name of await namesIn(files)) test(name, () => expect(failures[name]).toBeNull());
  });
}
