// What one task costs on its way to a trace file, with garbage collection and flushing, against chrome-trace-event.
import { createWriteStream, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { createBus, measured, setup } from '@kernspan/core';
import json from '@kernspan/subscriber-json';
import { Tracer } from 'chrome-trace-event';
import { interleave, nanosecondsEach, printCosts, printRatio } from './harness.mjs';

const TASKS = 200_000;
/** Both sides yield this often, as a program does; the peer's stream needs that to write at all. */
const BATCH = 1000;
const NAMES = ['matmul', 'softmax', 'add', 'relu'];
const folder = mkdtempSync(join(tmpdir(), 'kernspan-bench-'));

async function chromeTraceEvent(path) {
  const tracer = new Tracer();
  const file = tracer.pipe(createWriteStream(path));
  for (let done = 0; done < TASKS; done += BATCH) {
    for (let index = 0; index < BATCH; index++) {
      tracer.begin({ name: NAMES[index & 3], id: done + index });
      tracer.end({ name: NAMES[index & 3], id: done + index });
    }
    await setImmediate();
  }
  tracer.push(null);
  await finished(file);
}

function hostTasks(queue) {
  for (let index = 0; index < BATCH; index++) queue.begin(NAMES[index & 3]).end();
}

const DEVICE_TASK = { onDevice: true, attributes: { dispatches: 1, workgroups: [64, 1, 1] } };
function deviceTasks(queue, bus) {
  const tasks = [];
  for (let index = 0; index < BATCH; index++) {
    const task = queue.begin(NAMES[index & 3], DEVICE_TASK);
    task.end();
    tasks.push(task);
  }
  let start = bus.now();
  for (const task of tasks) {
    task.settle(measured({ start, end: start + 90, clock: 'bench', resolution: 1, uncertainty: 2000 }));
    start += 100;
  }
}

const kernspan = (batch) => async (path) => {
  const session = setup({ bus: createBus(), subscribers: [[json, { path }]] });
  const queue = session.bus.createQueue({ backend: 'bench' });
  for (let done = 0; done < TASKS; done += BATCH) {
    batch(queue, session.bus);
    session.bus.flush();
    await setImmediate();
  }
  await session.finish();
};

const sizes = {};
function variant(label, name, write, eventsEach) {
  const path = join(folder, name);
  const run = async () => {
    const cost = await nanosecondsEach(TASKS, () => write(path));
    if (!sizes[label]) {
      sizes[label] = [statSync(path).size / TASKS];
      const text = String(name.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path));
      const events = text.split('"softmax"').length - 1;
      if (events !== (TASKS / 4) * eventsEach) throw new Error(`${label} wrote ${events} softmax events.`);
    }
    rmSync(path);
    return cost;
  };
  return [label, run];
}

try {
  const samples = await interleave(
    Object.fromEntries([
      variant('chrome-trace-event', 'peer.json', chromeTraceEvent, 2),
      variant('Kernspan', 'host.json', kernspan(hostTasks), 1),
      variant('Kernspan, gzip', 'host.json.gz', kernspan(hostTasks), 1),
      variant(
        'Kernspan, a device task with attributes and its result',
        'device.json',
        kernspan(deviceTasks),
        2,
      ),
    ]),
    { rounds: 9 },
  );
  printCosts(samples, 'ns a task');
  printCosts(sizes, 'bytes a task');
  printRatio('chrome-trace-event / Kernspan', samples['chrome-trace-event'], samples.Kernspan, {
    atLeast: 6,
  });
} finally {
  rmSync(folder, { recursive: true });
}
