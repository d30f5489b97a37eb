import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { exec, kernspan, project, root } from 'kernspan-test-support';
import { expect, test } from 'vitest';

/** A folder that cannot see the repository's packages. */
const elsewhere = (files = {}) => project({ 'node_modules/.keep': '', ...files });

test('a new subscriber installs without fetching our names, builds, passes its tests and loads', async () => {
  const parent = elsewhere({
    'gpu.mjs': `export default { name: 'gpu', apiVersion: 1, init({ bus }) {
      const timing = { status: 'available', start: 0, end: 2e6, clock: 'test', resolution: 1, uncertainty: 0, belowResolution: false };
      bus.createQueue({ backend: 'gpu' }).begin('matmul', { onDevice: true }).settle(timing);
    } };`,
  });
  const made = await kernspan(['new', 'subscriber', "plugins/Bob's Top"], { cwd: parent });
  expect(made).toMatchObject({ status: 0, stdout: expect.stringContaining(`cd 'plugins/Bob'\\''s Top'`) });
  const cwd = join(parent, "plugins/Bob's Top");

  // Offline, with others' packages linked from this checkout: a request for any other name fails.
  const others = ['typescript', '@types/node', 'eventemitter3'].map((name) =>
    join(root, 'node_modules', name),
  );
  const flags = [
    '--offline',
    '--no-save',
    '--ignore-scripts',
    '--no-audit',
    '--cache',
    join(parent, 'cache'),
  ];
  expect(await exec('npm', ['install', ...flags, ...others], { cwd })).toMatchObject({ status: 0 });
  const tested = await exec('npm', ['test'], { cwd });
  expect(tested).toMatchObject({ status: 0, stdout: expect.stringMatching(/pass 13\b/) });

  const traced = await kernspan(
    ['run', '--subscriber', '.?top=1', '--backend', '../../gpu.mjs', '--', 'node', '-e', '0'],
    { cwd },
  );
  expect(traced.stderr).toContain('bob-s-top: 1 timed, 0 unknown, 0 dropped\n  2.000 ms "matmul"');
});

test.each([
  [['subscriber', 'used'], /"used": it is not empty\. Name a new or empty folder/],
  [['subscriber', 'used/package.json'], /Name a new or empty folder/],
  [['plugin', 'fresh'], /Allowed choices are subscriber/],
])('new %o is refused, and changes nothing', async (args, message) => {
  const cwd = elsewhere({ 'used/package.json': 'mine' });
  expect(await kernspan(['new', ...args], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
  expect(readFileSync(join(cwd, 'used/package.json'), 'utf8')).toBe('mine');
  expect(['fresh', 'used/src'].filter((path) => existsSync(join(cwd, path)))).toEqual([]);
});
