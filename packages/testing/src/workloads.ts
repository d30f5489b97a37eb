import { TASK_KINDS, UNKNOWN_REASONS } from '@kernspan/core';
import type { Script } from './script';

/** Every event type and task kind, on two queues. */
export const ORDINARY: Script = [
  { task: 'matmul', kind: 'compile', hostNs: 2_000_000, attributes: { stage: 'pipeline', async: false } },
  { task: 'weights', kind: 'alloc', hostNs: 5000, attributes: { bytes: 4096 } },
  { counter: 'buffer_bytes', value: 4096, unit: 'bytes', attributes: { label: 'weights', delta: 4096 } },
  { task: 'upload', kind: 'copy', deviceNs: 8000, attributes: { bytes: 4096, direction: 'upload' } },
  {
    region: 'decode',
    steps: [
      {
        task: 'matmul',
        deviceNs: 250_000,
        repeat: 20,
        site: { file: 'model.js', function: 'step', line: 12, column: 3 },
        attributes: { workgroups: [64, 64, 1], dispatches: 1, debugGroups: ['layer 0'] },
      },
      { task: 'softmax', deviceNs: 20_000, repeat: 20, queue: 'queue 1' },
    ],
  },
  { task: 'mapAsync', kind: 'wait', hostNs: 5_000_000, waits: true },
  { flush: true },
  ...TASK_KINDS.map((kind) => ({ task: kind, kind, hostNs: 100 })),
  { task: 'shadows', kind: 'render', deviceNs: 900_000, attributes: { draws: 3 } },
  { task: 'clear', kind: 'fill', deviceNs: 1000 },
  { diagnostic: { code: 'validation_error', level: 'error', message: 'A buffer was too small.' } },
  { destroyQueue: 'queue 1' },
];

export const UNKNOWN_TIMES: Script = [
  { task: 'sometimes timed', deviceNs: 40_000 },
  ...UNKNOWN_REASONS.flatMap((unknown) => [
    { task: 'sometimes timed', unknown },
    { task: 'never timed', unknown },
  ]),
];

export const LOSSES: Script = [
  { task: 'kept', deviceNs: 10_000, repeat: 3 },
  { diagnostic: { code: 'buffer_full', message: 'Records were lost.', droppedTasks: 5, lostEvents: 2 } },
  { diagnostic: { code: 'buffer_full', message: 'Records were lost.', droppedTasks: 2 } },
];

export const ODD_TIMES: Script = [
  { task: 'late', deviceNs: 1_000_000, startNs: 8_000_000 },
  { task: 'early', deviceNs: 4_000_000, startNs: 0 },
  { task: 'overlapping', deviceNs: 4_000_000, startNs: 1_000_000 },
  { task: 'below the resolution', deviceNs: 0 },
  { task: 'before the origin', deviceNs: 500, startNs: -2000 },
  { task: 'only seen running', deviceNs: 7000, submissionSeen: false },
  { task: 'a month in', deviceNs: 20_001, startNs: 30 * 86_400e9 },
];

const ODD_TEXTS = [
  '',
  '__proto__',
  'constructor',
  '"quoted", \\ and\r\nbroken',
  '</script><b>%s $&',
  '\u001b[2J\u0000\u2028\u202e',
  '行列積 🚀',
  'half a pair \ud83d',
  'long'.repeat(5000),
];

export const ODD_NAMES: Script = ODD_TEXTS.flatMap((text) => [
  { task: text, queue: text, deviceNs: 3000, repeat: 2, attributes: { [text]: text }, site: { file: text } },
  { counter: text, value: 1 },
]);

export const BURST: Script = Array.from({ length: 200 }, (_, index): Script => {
  const queue = `queue ${index % 50}`;
  return [{ task: `kernel ${index}`, queue, deviceNs: 1000 + index, repeat: 10 }, { flush: true }];
}).flat();
