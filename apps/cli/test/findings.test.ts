import { join } from 'node:path';
import { adapterEnv, kernspan, lacks, project, root } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';

async function findingsOf(example) {
  const cwd = project();
  const program = join(root, 'examples/findings', `${example}.mjs`);
  const traced = await kernspan(['run', '-o', 'trace.json', '--', process.execPath, program], { cwd });
  expect(traced.status, traced.stderr).toBe(0);
  return JSON.parse((await kernspan(['report', 'trace.json', '--format', 'json'], { cwd })).stdout).findings;
}

describe.skipIf(lacks(adapterEnv))('findings of real WebGPU programs', () => {
  test('a healthy program gets none', async () => expect(await findingsOf('healthy')).toEqual([]));

  test.each([
    ['starved-device', '"step"', 'gpu.mjs'],
    ['small-submits', '3,000 submits', 'gpu.mjs'],
    ['round-trips', '200 round trips read back 4 B', '.mjs'],
    ['recompilation', '"blur" was compiled 20 times', 'recompilation.mjs'],
    ['memory-growth', '"attention cache" grew to 40.0 MiB', 'memory-growth.mjs'],
    ['coarse-timing', '"touch"', 'gpu.mjs'],
  ])('%s has its evidence and site', async (example, evidence, file) => {
    expect(await findingsOf(example)).toContainEqual(
      expect.objectContaining({
        id: example.replace('-', '_'),
        evidence: expect.stringContaining(evidence),
        site: expect.objectContaining({ file: expect.stringContaining(file) }),
      }),
    );
  });
});
