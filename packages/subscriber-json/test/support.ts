import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTrace } from '@kernspan/analysis/reader';
import { createBus, measured, setup } from '@kernspan/core';
import { project } from 'kernspan-test-support';
import json from '../src';

export const timed = (start, end) => measured({ start, end, clock: 'test', resolution: 1, uncertainty: 5 });

/** A bus with `json` on it, writing into a new folder. */
export function start({ path = 'trace.json', ...options } = {}, config = {}) {
  const folder = config.folder ?? project();
  const warnings = [];
  const session = setup({
    bus: createBus(),
    subscribers: [[json, { ...options, path: join(folder, path) }]],
    warn: (message) => warnings.push(message),
    ...config,
  });
  const queue = (name = 'q', more = {}) => session.bus.createQueue({ backend: 'test', name, ...more });
  return { ...session, folder, path: join(folder, path), warnings, queue };
}

export function kernel(queue, name, time, timing = timed(time + 20, time + 90)) {
  const task = queue.begin(name, { onDevice: true, time });
  task.end(time + 10);
  if (timing) task.settle(timing);
  return task;
}

export const filesIn = (folder) =>
  readdirSync(folder)
    .filter((name) => name !== 'node_modules')
    .sort();

export const linesOf = (path) => JSON.parse(readFileSync(path, 'utf8'));

export async function read(...paths) {
  const events = [];
  const result = await readTrace(paths, { onEvent: (event) => events.push(event) });
  const results = events.filter(({ type }) => type === 'task_timing');
  return { ...result, events, results };
}

/** The start of a program that has `bus`, `session`, `queue` and `kernel(name)`. Its argument is json's options. */
export const PROGRAM = `
  import { measured, setup } from '@kernspan/core';
  import json from '@kernspan/subscriber-json';
  const session = setup({ subscribers: [[json, JSON.parse(process.argv[2] ?? '{}')]] });
  const { bus } = session;
  const queue = bus.createQueue({ backend: 'test' });
  const kernel = (name, on = queue, options = {}) => {
    const task = on.begin(name, { onDevice: true, ...options });
    task.end();
    const start = bus.now();
    task.settle(measured({ start, end: start + 50, clock: 'test', resolution: 1, uncertainty: 5 }));
  };
`;
