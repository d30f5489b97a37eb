import { describe, expect, test } from 'vitest';
import { createBus, KernspanError, setup } from '../src';
import { plugin, timed, traced } from './helpers';

const work = (bus, count = 3) => {
  const queue = bus.createQueue({ backend: 'test' });
  for (let index = 0; index < count; index++) queue.begin('work').end();
};
const boom = () => {
  throw new Error('boom\u001b[2J');
};

describe('a faulty subscriber harms nobody', () => {
  test('one that throws is detached and reported once, with its text made safe', async () => {
    let finished = false;
    const faulty = plugin('faulty', ({ on }) => {
      on('task_end', boom);
      return { finish: () => (finished = true) };
    });
    const { bus, of, warnings, session } = traced([faulty]);
    work(bus);
    expect(of('task_end')).toHaveLength(3);
    expect(warnings).toEqual([
      'kernspan: The subscriber "faulty" failed in task_end and was detached: boom\\u001b[2J',
    ]);
    expect(of('diagnostic')).toMatchObject([{ code: 'subscriber_failed', subscriber: 'faulty' }]);
    expect(bus.status().subscribers[0]).toMatchObject({ name: 'faulty', failed: true });
    await session.finish();
    expect(finished).toBe(true);
  });

  test.each([
    ['a handler rejects', ({ on }) => on('task_end', async () => boom())],
    ['flush throws', () => ({ flush: boom })],
    ['flush rejects', () => ({ flush: async () => boom() })],
    ['finish throws', () => ({ finish: boom })],
    ['finish rejects', () => ({ finish: async () => boom() })],
    [
      'it throws what cannot be printed',
      ({ on }) => on('task_end', () => Promise.reject(Object.create(null))),
    ],
  ])('when %s', async (_, init) => {
    const { bus, of, warnings, session } = traced([plugin('faulty', init)]);
    work(bus);
    await session.finish();
    expect(of('task_end')).toHaveLength(3);
    expect(warnings).toEqual([expect.stringContaining('"faulty" failed in')]);
  });

  test('one that hangs in finish is given up on, and the others finish', async () => {
    const finished = [];
    const hangs = plugin('hangs', () => ({ finish: () => new Promise(() => {}), finishTimeoutMs: 10 }));
    const sound = plugin('sound', () => ({ finish: () => finished.push('sound') }));
    const { session, warnings } = traced([hangs, sound]);
    await Promise.all([session.finish(), session.finish()]);
    expect(finished).toEqual(['sound']);
    expect(warnings).toEqual([expect.stringContaining('"hangs" did not finish within 10 ms')]);
  });

  test('one that re-enters the bus cannot loop, reorder events or unpair tasks', () => {
    let queue: unknown;
    const echo = plugin('echo', ({ on, report }) => {
      on('task_end', () => queue.begin('echo').end());
      on('diagnostic', () => report({ code: 'again', level: 'info', message: 'Again.' }));
    });
    const { bus, events, warnings } = traced([echo]);
    queue = bus.createQueue({ backend: 'test' });
    queue.begin('work').end();
    expect(events.filter(({ taskId }) => taskId).map(({ type, name }) => `${type} ${name}`)).toEqual([
      'task_begin work',
      'task_end work',
      'task_begin echo',
      'task_end echo',
    ]);
    expect(warnings).toEqual([expect.stringContaining('A subscriber publishes in answer')]);
    expect(bus.status().lostEvents).toBe(0);
  });

  test("its own losses are counted as its own, and not as the capture's", async () => {
    const lossy = plugin('lossy', ({ on, report }) =>
      on('task_end', () => report({ code: 'disk_full', message: 'Full.', lostEvents: 1 })),
    );
    const { bus, warnings, session } = traced([lossy]);
    work(bus);
    await session.finish();
    expect(warnings).toEqual(['kernspan: Full.']);
    expect(bus.status()).toMatchObject({
      lostEvents: 0,
      subscribers: [{ lostEvents: 3 }, { lostEvents: 0 }],
    });
  });
});

describe('start-up', () => {
  const specs = {
    top: { type: 'number', default: 20, min: 1, max: 99 },
    live: { type: 'boolean' },
    detail: { type: 'string', values: ['pass', 'kernel'] },
  };
  const optionsFor = (given, declared = specs) => {
    let seen: unknown;
    const init = ({ options }) => {
      seen = options;
    };
    setup({ bus: createBus(), subscribers: [[plugin('mine', init, declared), given]] });
    return seen;
  };

  test('declared options are converted, and undeclared ones passed on', () => {
    expect(optionsFor({ live: '' })).toEqual({ top: 20, live: true });
    expect(optionsFor({ top: '5', live: 'FALSE', detail: 'kernel' })).toEqual({
      top: 5,
      live: false,
      detail: 'kernel',
    });
    expect(optionsFor({ any: '5' }, null)).toEqual({ any: '5' });
  });

  test.each([
    [{ tpo: '1' }, '"mine" has no option "tpo". Did you mean "top"?'],
    [{ constructor: '1' }, 'has no option "constructor"'],
    [{ top: '' }, 'Use a number.'],
    [{ top: '0' }, 'Use at least 1.'],
    [{ top: '100' }, 'Use at most 99.'],
    [{ live: 'maybe' }, 'Use true or false.'],
    [{ detail: 'kernal' }, 'Did you mean "kernel"?'],
  ])('refuses %o', (given, message) => {
    expect(() => optionsFor(given)).toThrow(message);
  });

  test.each([
    [{ name: 'old', apiVersion: 2, init() {} }, 'has apiVersion 2, but this Kernspan supports apiVersion 1'],
    [{ name: 'bare' }, 'A plugin must be an object'],
    [plugin('typo', ({ on }) => on('task_ended', () => {})), 'Did you mean "task_end"?'],
    [plugin('broken', boom), '"broken" could not start: boom'],
  ])('refuses a wrong plugin, and leaves the bus idle: %#', (wrong, message) => {
    const bus = createBus();
    const start = () =>
      setup({ bus, subscribers: [plugin('sound', ({ on }) => on('task_end', () => {})), wrong] });
    expect(start).toThrow(message);
    expect(start).toThrow(KernspanError);
    expect(bus.active).toBe(false);
  });

  test('an asynchronous init is awaited by ready, and its failure rejects it', async () => {
    await expect(traced([plugin('slow', async () => boom())]).session.ready).rejects.toThrow(
      '"slow" could not start',
    );
  });

  test('tracing can be forced off in code', () => {
    const { bus, events } = traced([], { enabled: false });
    work(bus);
    expect(events).toEqual([]);
  });
});

describe('finishing', () => {
  const lateBackend = plugin('late', ({ bus }) => {
    const task = bus.createQueue({ backend: 'late' }).begin('k', { onDevice: true });
    return { finish: () => new Promise(setImmediate).then(() => task.settle(timed(1, 2))) };
  });

  test('waits for backends before subscribers', async () => {
    const { session, of } = traced([], { backends: [lateBackend] });
    await session.finish();
    expect(of('task_timing')).toMatchObject([{ timing: { status: 'available' } }]);
  });

  test('an abrupt exit overtakes it at once, and each finish still runs once', async () => {
    const calls = [];
    const subscriber = plugin('mine', () => ({
      flush: () => calls.push('flush'),
      finish: (how) => calls.push(how),
    }));
    const { session, of } = traced([subscriber], { backends: [lateBackend] });
    const orderly = session.finish();
    session.finish({ abrupt: true });
    expect(of('task_timing')).toMatchObject([{ timing: { reason: 'process_exited' } }]);
    expect(calls).toEqual(['flush', { abrupt: true }]);
    await orderly;
    expect(calls).toHaveLength(2);
  });
});

test('a backend that publishes late catches up before a pause, a resume or a status', async () => {
  const held = [];
  const late = plugin('late', ({ bus }) => {
    const queue = bus.createQueue({ backend: 'late' });
    return { catchUp: () => held.splice(0).map((name) => queue.begin(name, { onDevice: true }).end()) };
  });
  const { bus, of, warnings, session } = traced([], {
    backends: [plugin('faulty', () => ({ catchUp: boom })), late],
  });
  held.push('before');
  bus.pause();
  held.push('during');
  bus.resume();
  held.push('after');
  expect(bus.status().tasks.pending).toBe(2);
  expect(of('task_end').map(({ name }) => name)).toEqual(['before', 'after']);
  expect(warnings).toEqual([expect.stringContaining('failed in catchUp')]);

  await session.finish();
  held.push('finished');
  bus.status();
  expect(held).toEqual(['finished']);
});

test("a session that ends first gets what another session's backend was holding", async () => {
  const bus = createBus();
  const names = [];
  const catchUp = () => bus.createQueue({ backend: 'test' }).begin('held').end();
  setup({ bus, backends: [{ name: 'holder', apiVersion: 1, init: () => ({ catchUp }) }] });
  const init = ({ on }) => on('task_end', ({ name }) => names.push(name));
  await setup({ bus, subscribers: [{ name: 'names', apiVersion: 1, init }] }).finish();
  expect(names).toEqual(['held']);
});
