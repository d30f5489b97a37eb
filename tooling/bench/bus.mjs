// What one task, begin plus end, costs on the bus, against the least that any tracer must do.
import { channel } from 'node:diagnostics_channel';
import { createBus, setup } from '@kernspan/core';
import { EventEmitter } from 'eventemitter3';
import { interleave, nanosecondsEach, printCosts, printRatio } from './harness.mjs';

const TASKS = 1_000_000;
const NAMES = ['matmul', 'softmax', 'add', 'relu'];
let counted = 0;
const count = () => {
  counted++;
};

const times = new Float64Array(4096);
function floor() {
  for (let index = 0; index < TASKS; index++) {
    times[(index * 2) & 4095] = performance.now();
    times[(index * 2 + 1) & 4095] = performance.now();
  }
}

const idleQueue = createBus().createQueue({ backend: 'bench' });
function nobodyListening() {
  for (let index = 0; index < TASKS; index++) idleQueue.begin(NAMES[index & 3]).end();
}

const idleChannel = channel('bench');
function diagnosticsChannel() {
  for (let index = 0; index < TASKS; index++) {
    if (idleChannel.hasSubscribers) idleChannel.publish({ name: NAMES[index & 3], time: performance.now() });
    if (idleChannel.hasSubscribers) idleChannel.publish({ name: NAMES[index & 3], time: performance.now() });
  }
}

const bus = createBus();
setup({ bus, subscribers: [{ name: 'count', apiVersion: 1, init: ({ on }) => on('task_end', count) }] });
const queue = bus.createQueue({ backend: 'bench' });
function oneSubscriber() {
  for (let index = 0; index < TASKS; index++) queue.begin(NAMES[index & 3]).end();
}

const emitter = new EventEmitter().on('task_end', count);
function bareEmitter() {
  for (let taskId = 0; taskId < TASKS; taskId++) {
    const name = NAMES[taskId & 3];
    emitter.emit('task_begin', { queueId: 1, taskId, name, time: performance.now() });
    emitter.emit('task_end', { queueId: 1, taskId, name, time: performance.now() });
  }
}

const timed = (work, expected) => async () => {
  counted = 0;
  const cost = await nanosecondsEach(TASKS, work);
  if (counted !== expected) throw new Error(`${work.name} delivered ${counted} events, not ${expected}.`);
  return cost;
};
const samples = await interleave({
  'floor (two clock reads and stores)': timed(floor, 0),
  'Kernspan, nobody listening': timed(nobodyListening, 0),
  'diagnostics_channel, nobody listening': timed(diagnosticsChannel, 0),
  'Kernspan, one counting subscriber': timed(oneSubscriber, TASKS),
  'eventemitter3, one counting listener': timed(bareEmitter, TASKS),
});
printCosts(samples, 'ns a task');
const [[, floors], ...others] = Object.entries(samples);
const targets = [{ atMost: 0.05 }, {}, { atMost: 2 }, {}];
for (const [index, [name, costs]] of others.entries())
  printRatio(`${name} / floor`, costs, floors, targets[index]);
