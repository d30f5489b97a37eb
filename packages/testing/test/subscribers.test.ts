import { createBus, setup } from '@kernspan/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { play, recordingSubscriber, runConformance, scriptedBackend, subscriberConformance } from '../src';

const plugin = (init) => ({ name: 'mine', apiVersion: 1, init });

function counting(
  count = (totals, { timing }) => totals[timing.status === 'available' ? 'timed' : 'unknown']++,
) {
  let totals = {};
  const subscriber = plugin(({ on }) => {
    totals = { timed: 0, unknown: 0, dropped: 0 };
    on('task_timing', (event) => count(totals, event));
    on('diagnostic', (event) => {
      totals.dropped += event.droppedTasks;
    });
  });
  return [subscriber, { readBack: () => totals }];
}

const broken = async (subscriber, given) =>
  (await runConformance(subscriberConformance(subscriber, given)))
    .filter(({ failure }) => failure !== null)
    .map(({ id }) => id);

describe('a sound subscriber', () => {
  for (const { name, run } of subscriberConformance(...counting())) test(name, run);
});

describe('the suite fails a subscriber that', () => {
  const on = (type, handler) => plugin((context) => context.on(type, handler));

  test('has the wrong apiVersion or event name', async () => {
    expect(await broken({ ...plugin(() => {}), apiVersion: 2 })).toContain('no_events');
    expect(await broken(on('task_ended', () => {}))).toContain('no_events');
  });

  test('expects every time to be known', async () => {
    expect(await broken(on('task_timing', ({ timing }) => timing.start.toFixed()))).toContain(
      'unknown_times',
    );
  });

  test('counts an unknown time as a measured one', async () => {
    expect(await broken(...counting((totals) => totals.timed++))).toEqual(['unknown_times', 'read_only']);
  });

  test('hides dropped tasks', async () => {
    expect(
      await broken(
        plugin(() => {}),
        { readBack: () => ({ dropped: 0 }) },
      ),
    ).toEqual(['losses']);
  });

  test('pastes names into JSON', async () => {
    expect(await broken(on('task_end', ({ name }) => JSON.parse(`"${name}"`)))).toEqual(['odd_names']);
  });

  test('expects to have seen every begin', async () => {
    const pairing = plugin(({ on }) => {
      const open = new Map();
      on('task_begin', (event) => open.set(event.taskId, event));
      on('task_end', (event) => open.get(event.taskId).time);
    });
    expect(await broken(pairing)).toEqual(['late_join']);
  });

  test('changes events', async () => {
    expect(await broken(on('task_end', (event) => Object.assign(event, { name: 'x' })))).toEqual([
      'read_only',
    ]);
  });

  test('rejects in a handler, or throws in flush', async () => {
    expect(await broken(on('edge', () => Promise.reject(new Error('no'))))).toContain('ordinary');
    const flushing = plugin(({ on }) => {
      on('task_end', () => {});
      return { flush: () => JSON.parse('') };
    });
    expect(await broken(flushing)).toContain('burst');
  });

  test('hangs in finish, or throws at an abrupt exit', async () => {
    const hanging = plugin(() => ({ finishTimeoutMs: 1, finish: () => new Promise(() => {}) }));
    expect(await broken(hanging)).toContain('no_events');
    expect(await broken(plugin(() => ({ finish: ({ abrupt }) => abrupt && JSON.parse('') })))).toEqual([
      'abrupt_exit',
    ]);
  });

  test('prints on stdout', async () => {
    expect(await broken(plugin(() => ({ finish: () => process.stdout.write('') })))).toEqual(['stdout']);
  });

  test('keeps the program alive, or takes its signals', async () => {
    const ticking = plugin(() => {
      const timer = setInterval(() => {}, 1000);
      onTestFinished(() => clearInterval(timer));
    });
    expect(await broken(ticking)).toEqual(['exit']);
    const listening = plugin(() => {
      const listener = () => {};
      process.on('SIGTERM', listener);
      return { finish: () => process.off('SIGTERM', listener) };
    });
    expect(await broken(listening)).toEqual(['exit']);
  });
});

describe('scripts', () => {
  test('publish the same times in every run, and the recorder keeps them', async () => {
    const recorder = recordingSubscriber();
    const backend = scriptedBackend([
      { region: 'step', steps: [{ task: 'matmul', deviceNs: 5000, repeat: 2 }] },
      { task: 'empty', unknown: 'empty_command', queue: 'second' },
      { task: 'map', kind: 'wait', hostNs: 70, waits: true },
    ]);
    await setup({ bus: createBus(), subscribers: [recorder], backends: [backend] }).finish();
    expect(recorder.ofType('task_timing')).toMatchObject([
      { name: 'matmul', queueId: 1, regions: ['step'], timing: { start: 1000, end: 6000 } },
      { name: 'matmul', queueId: 1, timing: { start: 6000, end: 11_000 } },
      { name: 'empty', queueId: 2, regions: undefined, timing: { reason: 'empty_command' } },
    ]);
    expect(recorder.events.slice(-2)).toMatchObject([
      { type: 'edge', fromTaskId: 4, toTaskId: 5 },
      { type: 'task_end', name: 'map', onDevice: false, beginTime: 3000, time: 3070 },
    ]);
  });

  test('play waits for an asynchronous init, and returns what the subscriber reported', async () => {
    const slow = plugin(async ({ on, options, report }) => {
      await new Promise((resolve) => setImmediate(resolve));
      const names = [];
      on('task_end', ({ name }) => names.push(name));
      return { finish: () => report({ code: 'done', message: `${options.prefix}${names}` }) };
    });
    const { reports } = await play(slow, [{ task: 'a', deviceNs: 1 }], { prefix: '>' });
    expect(reports).toMatchObject([{ code: 'done', message: '>a' }]);
  });

  test('play rejects when the subscriber throws or the script is wrong', async () => {
    const faulty = plugin(({ on }) => on('task_end', () => JSON.parse('')));
    await expect(play(faulty, [{ task: 'a', deviceNs: 1 }])).rejects.toThrow('failed in task_end');
    await expect(play(recordingSubscriber(), [{ task: 'a' }])).rejects.toThrow('deviceNs, unknown or hostNs');
    await expect(play(recordingSubscriber(), [{ name: 'a' }])).rejects.toThrow('needs one of task');
  });
});
