import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { node, project, root } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';

const dist = (file) => readFileSync(join(root, 'apps/cli/dist', file), 'utf8');

/** A copy of the start-up files, so that its cache is this test's alone. */
function install(session = dist('session.cjs')) {
  const cwd = project({ 'lib/preload.cjs': dist('preload.cjs'), 'lib/session.cjs': session });
  const lib = join(cwd, 'lib');
  const caches = () => readdirSync(lib).filter((name) => name.endsWith('.cache'));
  const run = (env = {}, flags = []) =>
    node([...flags, '--require', './lib/preload.cjs', '-e', '0'], {
      cwd,
      env: { KERNSPAN_SUBSCRIBERS: 'console', ...env },
    });
  return { lib, caches, run, cache: () => join(lib, caches()[0]) };
}

const TRACED = { status: 0, stdout: '', stderr: 'kernspan: no GPU work was seen.\n' };

describe('the compile cache', () => {
  test('is written once, and then used', async () => {
    const { run, caches, cache } = install();
    expect(await run()).toMatchObject(TRACED);
    const { ino } = statSync(cache());
    expect(await run()).toMatchObject(TRACED);
    expect([caches().length, statSync(cache()).ino]).toEqual([1, ino]);
  });

  test('is not used for other code of the same length, which V8 would accept', async () => {
    const saying = (word) =>
      `(function (module) { module.exports = { startSession: () => console.log('${word}'), isRecording: () => true }; })`;
    const { run, lib, caches } = install(saying('old'));
    await run();
    expect(caches()).toHaveLength(1);
    writeFileSync(join(lib, 'session.cjs'), saying('new'));
    expect((await run()).stdout).toBe('new\n');
  });

  test.each([
    ['empty', () => 0],
    ['cut short', (length) => length - 1000],
  ])('is replaced when it is %s', async (_, keep) => {
    const { run, cache } = install();
    await run();
    const whole = readFileSync(cache());
    writeFileSync(cache(), whole.subarray(0, keep(whole.length)));
    expect(await run()).toMatchObject(TRACED);
    expect(statSync(cache()).size).toBeGreaterThan(whole.length - 1000);
  });

  test('is neither used nor displaced under other V8 flags', async () => {
    const { run, cache } = install();
    await run();
    const { ino } = statSync(cache());
    expect(await run({}, ['--no-opt'])).toMatchObject(TRACED);
    expect(statSync(cache()).ino).toBe(ino);
  });

  test('leaves nothing behind where it cannot be written', async () => {
    const { run, lib, caches } = install();
    const name = `session.cjs.${process.versions.v8}-${process.arch}.cache`;
    mkdirSync(join(lib, name));
    expect(await run()).toMatchObject(TRACED);
    expect(caches()).toEqual([name]);
  });

  test.each([{ NODE_DISABLE_COMPILE_CACHE: '1' }, { KERNSPAN_SUBSCRIBERS: '' }])(
    'is not written with %o',
    async (env) => {
      const { run, caches } = install();
      expect((await run(env)).status).toBe(0);
      expect(caches()).toEqual([]);
    },
  );
});

test('a start that fails prints its cause, and no summary', async () => {
  const { status, stderr } = await install().run({ KERNSPAN_SUBSCRIBERS: 'console,json?path=lib' });
  expect(status).toBe(2);
  expect(stderr).toMatch(/^kernspan: "json" could not start: .*it is a folder.*\n$/);
});

test("the program's Math.random is not advanced", async () => {
  const { lib, caches } = install();
  const counting = 'globalThis.draws = 0; Math.random = () => ++draws / 10;';
  const cwd = project({ 'count.cjs': counting });
  const args = ['--require', './count.cjs', '--require', join(lib, 'preload.cjs'), '-p', 'draws'];
  const { stdout } = await node(args, { cwd, env: { KERNSPAN_SUBSCRIBERS: 'console,json' } });
  expect([stdout, caches().length]).toEqual(['0\n', 1]);
});
