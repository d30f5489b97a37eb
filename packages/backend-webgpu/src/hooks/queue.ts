import type { Task } from '@kernspan/core';
import type { TracedDevice } from '../device';
import { Pass } from '../pass';
import { clearState, stateOf } from '../patch';
import type { HookContext } from './context';
import type { Encoding } from './encoders';
import { MAP_READ, type Resource } from './resources';

/** A wait this long leaves the host idle for longer than a flush takes. */
const IDLE_WAIT_NS = 200_000;

export function beforeSubmit(device: TracedDevice, commandBuffers: Iterable<GPUCommandBuffer>): void {
  const { timer } = device;
  let passes = false;
  let readsBack = false;
  for (const commandBuffer of commandBuffers) {
    const encoding = stateOf<Encoding>(commandBuffer);
    if (encoding?.device !== device) continue;
    for (const command of encoding.commands) {
      if (command instanceof Pass) {
        passes = true;
        timer.makeRoom(command.probe);
      } else if (command.target && command.target.usage & MAP_READ) readsBack = true;
    }
  }
  // Where it can, the tracer's read goes first, and is then complete when the program's is.
  if (readsBack && !passes) void timer.read();
}

/** `time` is when the submit began, and `errors` how many the device had seen by then. */
export function afterSubmit(
  device: TracedDevice,
  commandBuffers: Iterable<GPUCommandBuffer>,
  time: number,
  errors: number,
): void {
  const { bus, timer, windows, backlog } = device;
  const end = bus.now();
  const passesBefore = windows.passes;
  let readbacks: Resource[] | undefined;
  for (const commandBuffer of commandBuffers) {
    const encoding = stateOf<Encoding>(commandBuffer);
    if (!encoding) continue;
    for (const command of encoding.commands) {
      if (command instanceof Pass) {
        if (encoding.device !== device || command.probe.page?.destroyed) {
          command.probe.page = undefined;
          command.probe.reason = 'invalid_submit';
        }
        device.submitted(command, time, end, errors);
        continue;
      }
      const { target } = command;
      windows.transfers++;
      if (bus.active) backlog.add(command);
      if (target && target.usage & MAP_READ) readbacks = [...(readbacks ?? []), target];
    }
    clearState(commandBuffer);
  }
  if (windows.passes > passesBefore) timer.readSoon();
  if (!readbacks) return;
  const read = timer.read();
  backlog.publish();
  for (const buffer of readbacks) {
    buffer.read = read;
    buffer.awaits = backlog.lastTask;
  }
}

/**
 * Hooks waits. Timestamps are read along with the program's own synchronisation, and handed over
 * before its promise resolves: whatever it does next, the work that it awaited has its times.
 */
export function hookQueue({ bus, patcher, prototype }: HookContext): void {
  const queues = prototype('Queue');

  /** Returns the promise that the program gets. `verify` may throw to reject it. */
  const wait = (
    device: TracedDevice,
    name: string,
    time: number,
    awaited: Promise<unknown>,
    read: Promise<void> | undefined,
    ahead: Task | undefined,
    verify?: () => void,
  ) => {
    const { queue, timer } = device;
    const task = queue.begin(name, { kind: 'wait', time });
    if (ahead) task.waitsOn(ahead);
    // What is handed over while the device works no longer delays the program when it is done.
    if (timer.waits++ === 0 && device.lastWaitWasIdle) bus.flush();
    const idleSince = bus.now();
    const end = () => {
      const now = bus.now();
      device.lastWaitWasIdle = now - idleSince >= IDLE_WAIT_NS;
      timer.waits--;
      task.end(now);
      bus.flush();
    };
    return Promise.all([awaited, read]).then(
      ([value]) => {
        end();
        verify?.();
        return value;
      },
      (error) => {
        end();
        throw error;
      },
    );
  };

  patcher.on(queues, 'onSubmittedWorkDone', {
    before({ timer, backlog }: TracedDevice) {
      const read = timer.read();
      backlog.publish();
      return { read, time: bus.now() };
    },
    after: (device, _, done: Promise<undefined>, { read, time }) =>
      wait(device, 'onSubmittedWorkDone', time, done, read, device.backlog.lastTask),
  });

  patcher.on(prototype('Buffer'), 'mapAsync', {
    before: () => bus.now(),
    after(buffer: Resource, _, mapped: Promise<undefined>, time) {
      const { device, read, awaits, unmaps } = buffer;
      return wait(device, 'mapAsync', time, mapped, read, awaits, () => {
        // Unmapped while its promise was pending, as the program saw it.
        if (buffer.unmaps > unmaps)
          throw new DOMException('The buffer was unmapped before mapping was resolved.', 'AbortError');
      });
    },
  });
}
