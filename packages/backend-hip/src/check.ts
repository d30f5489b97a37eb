import { type BackendCheck, messageOf } from '@kernspan/core';
import type { HipStream } from './api';
import { connect } from './connection';
import { createStream } from './stream';

const BYTES = 16 * 2 ** 20;
const FILLS = 8;

/** Fills need no compiler, and reading the last one back proves that the device did them. */
async function selfTest(stream: HipStream): Promise<string> {
  const buffer = stream.allocate(BYTES);
  const began = performance.now();
  const timing = await stream.profile('self-test', () => {
    for (let fill = 1; fill <= FILLS; fill++) stream.fill(buffer, fill);
  }).timing;
  const hostMs = performance.now() - began;
  const filled = Buffer.from(stream.read(buffer)).equals(Buffer.alloc(BYTES, FILLS));
  buffer.destroy();
  if (!filled) throw new Error('a filled buffer read back with other bytes');
  if (timing.status === 'unknown') {
    throw new Error(`the time is unknown: ${timing.reason} ${timing.checkedStatus ?? ''}`.trimEnd());
  }
  const deviceMs = (timing.end - timing.start) / 1e6;
  const detail = `${FILLS} fills of ${BYTES / 2 ** 20} MiB took ${deviceMs.toFixed(3)} ms`;
  if (deviceMs > 0 && deviceMs <= hostMs * 1.01) return detail;
  throw new Error(`${detail}, which cannot be right: the host waited ${hostMs.toFixed(3)} ms`);
}

export async function check(): Promise<BackendCheck> {
  const streams: HipStream[] = [];
  try {
    for (let device = 0; device < connect().native.deviceCount; device++)
      streams.push(createStream({ device }));
  } catch (error) {
    for (const stream of streams) stream.destroy();
    return { available: false, reason: messageOf(error) };
  }
  let passed = true;
  const details: string[] = [];
  for (const stream of streams) {
    const detail = await selfTest(stream).catch((error) => {
      passed = false;
      return messageOf(error);
    });
    details.push(streams.length > 1 ? `device ${stream.device}: ${detail}` : detail);
    stream.destroy();
  }
  const route = connect().native.api === 'cuda' ? ' (through the CUDA driver)' : '';
  const device = streams.map(({ deviceName }) => deviceName).join(', ') + route;
  return { available: true, reason: null, device, selfTest: { passed, detail: details.join('; ') } };
}
