import { spawnSync } from 'node:child_process';
import { buildNative, sanitizerEnv } from 'kernspan-test-support/native';
import { beforeAll, describe, expect, test } from 'vitest';
import { cudaEnv, here, hipEnv, noCuda, noHip, PACKAGE } from './support';

const ANY_DRIVER = ['streams', 'windows', 'descriptor'];
const ALL = ['faults', ...ANY_DRIVER];

// A process has one driver for good, so the scenarios run in a child.
function run(files: string[], env: Record<string, string>): Record<string, string | null> {
  const { status, stdout, stderr } = spawnSync(process.execPath, [here('fixtures/run.mjs'), ...files], {
    env: { PATH: process.env.PATH, ...env },
    encoding: 'utf8',
    timeout: 240_000,
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return Object.fromEntries(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  );
}

async function namesIn(files: string[]) {
  const modules = await Promise.all(files.map((file) => import(`./scenarios/${file}.mjs`)));
  return modules.flatMap((module) => Object.keys(module.default));
}

for (const [title, skip, files, env] of [
  ['on the stand-in HIP library', noHip, ALL, hipEnv],
  ['on the stand-in CUDA driver', noCuda, ANY_DRIVER, cudaEnv],
] as const) {
  describe.skipIf(skip)(title, async () => {
    let failures: ReturnType<typeof run>;
    beforeAll(async () => {
      failures = run(files, await env());
    });
    for (const name of await namesIn(files)) test(name, () => expect(failures[name]).toBeNull());
  });
}

test.skipIf(noHip).each(['address', 'thread'])(
  'the addon is clean under the %s sanitizer',
  async (sanitizer) => {
    await buildNative(PACKAGE, { sanitizer });
    // The windows' growth checks would only repeat the same paths, slowly.
    const failures = run(['faults', 'streams', 'descriptor'], {
      ...(await hipEnv()),
      ...sanitizerEnv(sanitizer),
    });
    expect(Object.entries(failures).filter(([, failure]) => failure)).toEqual([]);
  },
  400_000,
);
