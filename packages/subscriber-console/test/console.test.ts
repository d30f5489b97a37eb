import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { build } from 'esbuild';
import { exec, findProgram, lacks, node, project, root } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';

const STEPS = [
  { task: 'matmul', deviceNs: 800_000, repeat: 10 },
  { task: 'a_kernel_with_a_long_generated_name_that_differs_at_the_end_1f', deviceNs: 200_000, repeat: 10 },
  { task: 'blank', unknown: 'empty_command' },
  { diagnostic: { code: 'overflow', message: 'Full.', level: 'info', droppedTasks: 2 } },
];

function program({ steps = STEPS, options = {}, primary = true, ending = 'await session.finish();' } = {}) {
  const cwd = project({
    'main.mjs': `
      import { setup } from '@kernspan/core';
      import subscriber from '@kernspan/subscriber-console';
      import { scriptedBackend } from '@kernspan/testing';
      const session = setup({
        subscribers: [[subscriber, ${JSON.stringify(options)}]],
        backends: [scriptedBackend(${JSON.stringify(steps)})],
        primary: ${primary},
      });
      ${ending}
      console.log('done');`,
  });
  return join(cwd, 'main.mjs');
}

const run = (setting, env) => node([program(setting)], { env: { COLUMNS: '', ...env } });

test('prints the table, the device and the books on stderr, with whole names and no colour in a pipe', async () => {
  const { stdout, stderr } = await run();
  expect(stdout).toBe('done\n');
  expect(stderr).toMatch(
    /Kernel +Count +Total +Share +Mean +p50 +p95\nmatmul +10 +8\.00 ms +80\.0% +800 µs +800 µs +800 µs\n/,
  );
  for (const part of [
    STEPS[1].task,
    'busy 10.0 ms, span 10.0 ms, sum 10.0 ms',
    'Scripted device',
    'resolution 1 ns',
  ]) {
    expect(stderr).toContain(part);
  }
  expect(stderr).toContain('20 timed, 1 unknown (1 empty_command), 2 dropped');
  expect(stderr).not.toContain('\x1b');
});

test('prints at an abrupt exit', async () => {
  const ending = `process.on('exit', () => session.finish({ abrupt: true })); process.exit(3);`;
  expect(await run({ ending })).toMatchObject({ status: 3, stderr: expect.stringContaining('matmul') });
});

test('with no tasks it prints one line, and nothing in a child or worker', async () => {
  expect((await run({ steps: [] })).stderr).toBe('kernspan: no GPU work was seen.\n');
  expect((await run({ steps: [], primary: false })).stderr).toBe('');
});

test('sums up the rows beyond top', async () => {
  expect((await run({ options: { top: 1 } })).stderr).toMatch(/matmul .*\n2 more +11 +2\.00 ms +20\.0%\n/);
});

test('live mode gives a line for each event, with control codes made visible', async () => {
  const steps = [
    { task: 'red\x1b[31m\n', deviceNs: 5000 },
    { counter: 'bytes', value: 4 },
  ];
  const { stderr } = await run({ steps, options: { live: true } });
  const lines = stderr.split('\n\n')[0].split('\n');
  expect(lines.map((line) => line.trim().split(/ +/)[3])).toEqual([
    'queue_create',
    'task_begin',
    'task_end',
    'task_timing',
    'counter',
  ]);
  expect(lines[3]).toContain('red\\u001b[31m\\u000a: 5.00 µs');
});

const script = process.platform === 'linux' && findProgram('script');

describe.skipIf(lacks(script))('in a terminal', () => {
  const inTerminal = async (env) => {
    const command = `stty cols 60; "${process.execPath}" "${program()}"`;
    const { stdout } = await exec(script, ['-qec', command, '/dev/null'], {
      env: { TERM: 'xterm', COLUMNS: '', ...env },
    });
    return stdout;
  };

  test('it uses colour', async () => expect(await inTerminal({})).toContain('\x1b[1mKernel'));

  test('it respects NO_COLOR and the width', async () => {
    const text = await inTerminal({ NO_COLOR: '1' });
    expect(text).not.toContain('\x1b');
    expect(text).toMatch(/p95\r\n/);
    expect(Math.max(...text.split('\r\n').map((line) => line.length))).toBeLessThanOrEqual(60);
  });
});

describe('a stderr that takes nothing does not harm the program', () => {
  const flood = { steps: [{ task: 'step', deviceNs: 10, repeat: 1000 }], options: { live: true } };

  test('closed by its reader', async () => {
    const running = run(flood);
    running.child.stderr.destroy();
    expect(await running).toMatchObject({ status: 0, stdout: 'done\n' });
  });

  test.skipIf(process.platform !== 'linux')('on a full disk', async () => {
    const full = openSync('/dev/full', 'w');
    const result = await node([program(flood)], { stdio: ['pipe', 'pipe', full] });
    closeSync(full);
    expect(result).toMatchObject({ status: 0, stdout: 'done\n' });
  });
});

test('bundles for a browser with no Node built-in, and prints there', async () => {
  const { outputFiles } = await build({
    stdin: {
      contents: `
        import { setup } from '@kernspan/core';
        import subscriber from '@kernspan/subscriber-console';
        const session = setup({ subscribers: [subscriber] });
        session.bus.createQueue({ backend: 'mine' }).begin('100%s').end();
        session.finish({ abrupt: true });`,
      resolveDir: root,
    },
    bundle: true,
    platform: 'browser',
    write: false,
  });
  const printed = [];
  runInNewContext(outputFiles[0].text, {
    performance,
    setTimeout,
    console: { log: (...parts) => printed.push(parts) },
  });
  expect(printed).toEqual([['%s', expect.stringContaining('host: 100%s')]]);
});
