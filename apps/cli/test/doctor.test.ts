import { adapterEnv, kernspan, lacks, project } from 'kernspan-test-support';
import { expect, test } from 'vitest';
import manifest from '../package.json';

test('--version and --help', async () => {
  expect(await kernspan(['--version'])).toMatchObject({ status: 0, stdout: `${manifest.version}\n` });
  expect(await kernspan(['--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/run[\s\S]*doctor/),
  });
});

test.skipIf(lacks(adapterEnv))('doctor tests each backend, and survives one that crashes', async () => {
  const backend = (check) =>
    `export default { name: 'mine', apiVersion: 1, init() {}, check: () => (${check}) }`;
  const cwd = project({
    'crashes.mjs': backend(`process.kill(process.pid, 'SIGKILL')`),
    'fails.mjs': backend(`{ available: true, reason: null, selfTest: { passed: false, detail: 'zero' } }`),
  });
  const { status, stdout } = await kernspan(['doctor', '--json', '--backend', './crashes.mjs,./fails.mjs'], {
    cwd,
  });
  const { backends } = JSON.parse(stdout);
  expect(backends).toMatchObject([
    { name: 'webgpu', available: true, reason: null, selfTest: { passed: true } },
    { name: 'cuda' },
    { name: 'hip' },
    { name: 'metal' },
    { available: false, reason: expect.stringContaining('SIGKILL') },
    { name: 'mine', selfTest: { passed: false } },
  ]);
  for (const { available, reason } of backends) expect(typeof reason === 'string').toBe(!available);
  expect(status).toBe(1);
});
