import { isMainThread } from 'node:worker_threads';
import type { Backend } from '@kernspan/core';
import { check } from './check';
import { interposeOnCommand, interposeOnThisProcess } from './interposer';
import { shared } from './shared';

export interface HipOptions {
  readonly interpose: boolean;
  readonly bufferMiB: number;
}

export const hip: Backend<HipOptions> = {
  name: 'hip',
  apiVersion: 1,
  options: {
    interpose: { type: 'boolean', default: true, description: "Trace native code's calls to libamdhip64" },
    bufferMiB: {
      type: 'number',
      default: 32,
      min: 0.01,
      max: 1024,
      description: 'Room for unread records in each process',
    },
  },
  // No vendor library is loaded before the program's first stream.
  init({ bus, options }) {
    const state = shared();
    state.bus = bus;
    const interposition =
      options.interpose && isMainThread ? interposeOnThisProcess(bus, options.bufferMiB) : undefined;
    const leave = () => {
      interposition?.finish();
      if (state.bus === bus) state.bus = undefined;
    };
    return {
      finish({ abrupt }) {
        const connections = [...state.connections];
        if (!abrupt && connections.length > 0) {
          return Promise.all(connections.map((connection) => connection.drain())).then(leave);
        }
        for (const connection of connections) connection.drainNow();
        return leave();
      },
    };
  },
  launch: ({ bus, env, directory, options }) =>
    options.interpose ? interposeOnCommand(bus, env, directory, options.bufferMiB) : undefined,
  check,
};
