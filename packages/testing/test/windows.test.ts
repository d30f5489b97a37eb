import { createProfiler, measured, unknown } from '@kernspan/core';
import { node, project } from 'kernspan-test-support';
import { describe, expect, test } from 'vitest';
import { runConformance, windowConformance } from '../src';

const PIECE_NS = 100_000;
const time = (start, end, resolution = 1) =>
  measured({ start, end, clock: 'simulated', resolution, uncertainty: 0 });

const honest = ({ passes }) =>
  passes.length ? time(passes[0].start, passes.at(-1).end) : unknown('empty_command');

/** A device on a simulated clock, so that no result depends on this machine's speed. `read` is the backend. */
function simulated(read, { nesting = true, change = (target) => target } = {}) {
  return () => {
    const passes = [];
    let hostAt = 0;
    let deviceAt = 0;
    const open = () => {
      const opened = { first: passes.length, hostAt, wall: performance.now() * 1e6 };
      return {
        close: async () => read({ passes: passes.slice(opened.first), opened, deviceAt }),
        discard() {},
      };
    };
    return change({
      profiler: createProfiler({ nesting, open }),
      otherStream: createProfiler({ nesting, open }),
      launch(count) {
        for (let index = 0; index < count; index++) {
          passes.push({ start: deviceAt, end: deviceAt + PIECE_NS });
          deviceAt += PIECE_NS + 500;
        }
      },
      drain() {
        hostAt = deviceAt;
      },
    });
  };
}

const broken = async (open) =>
  (await runConformance(windowConformance(open)))
    .filter(({ failure }) => failure !== null)
    .map(({ id }) => id);

describe('an honest backend', () => {
  for (const { name, run } of windowConformance(simulated(honest))) test(name, run);

  test('need not nest', async () => {
    expect(await broken(simulated(honest, { nesting: false }))).toEqual([]);
  });
});

describe('the suite fails a backend that', () => {
  test('returns wall time', async () => {
    const wall = ({ opened }) => time(opened.wall, performance.now() * 1e6);
    expect(await broken(simulated(wall))).toContain('host_time');
  });

  test('returns the time until the queue has drained', async () => {
    const drained = ({ opened, deviceAt }) => time(opened.hostAt, deviceAt);
    expect(await broken(simulated(drained))).toContain('backlog');
  });

  test('returns zero', async () => {
    expect(await broken(simulated(() => time(0, 0)))).toEqual([
      'real_work',
      'growth',
      'other_stream',
      'abandon',
      'nesting',
    ]);
  });

  test('invents a zero for an empty window', async () => {
    const invent = (window) =>
      window.passes.length ? honest(window) : { ...time(0, 0), belowResolution: false };
    expect(await broken(simulated(invent))).toEqual(['empty', 'backlog', 'host_time']);
  });

  test('times only the first pass', async () => {
    const first = ({ passes }) => honest({ passes: passes.slice(0, 1) });
    expect(await broken(simulated(first))).toEqual(['growth', 'other_stream', 'nesting']);
  });

  test('never measures', async () => {
    expect(await broken(simulated(() => unknown('timestamps_unsupported')))).toContain('real_work');
  });

  test('counts in the wrong unit', async () => {
    const scaled = ({ passes }) => (passes.length ? time(0, passes.length * 1e9) : unknown('empty_command'));
    expect(await broken(simulated(scaled))).toEqual(['real_work', 'abandon']);
  });

  test('measures the stream that closes the window', async () => {
    const change = (target) => ({
      ...target,
      otherStream: { end: (window) => target.profiler.end(window).then(() => time(0, 10)) },
    });
    expect(await broken(simulated(honest, { change }))).toEqual(['other_stream']);
  });

  test('still ends an abandoned window', async () => {
    const change = (target) => ({ ...target, profiler: { ...target.profiler, abandon() {} } });
    expect(await broken(simulated(honest, { change }))).toEqual(['abandon']);
  });

  test('nests without declaring it', async () => {
    const change = (target) => ({ ...target, profiler: { ...target.profiler, nesting: false } });
    expect(await broken(simulated(honest, { change }))).toEqual(['nesting']);
  });
});

test('the suite runs from a plain script, and closes its target after a failure', async () => {
  const cwd = project({
    'check.mjs': `
      import { createProfiler, unknown } from '@kernspan/core';
      import { runConformance, windowConformance } from '@kernspan/testing';
      const make = () => createProfiler({ nesting: false, open: () => ({ close: async () => unknown('empty_command'), discard() {} }) });
      let closed = 0;
      const open = () => ({ profiler: make(), otherStream: make(), launch() {}, drain() {}, close: () => closed++ });
      const results = await runConformance(windowConformance(open));
      console.log(results.filter((result) => result.failure).length, 'of', results.length, 'closed', closed);`,
  });
  expect(await node(['check.mjs'], { cwd })).toMatchObject({ status: 0, stdout: '4 of 8 closed 8\n' });
});
