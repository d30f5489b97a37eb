import { type BusStatus, createBus, type Session, type SetupOptions, setup } from '@kernspan/core';
import { type ReadHandlers, type ReadResult, readTrace } from './read';

export interface ReplayResult extends ReadResult {
  /** The books, and which subscribers failed or lost events. */
  readonly status: BusStatus;
}

/** Publishes a stored trace to subscribers, on a bus of its own that has the trace's origin. */
export async function replay(
  inputs: readonly string[],
  subscribers: NonNullable<SetupOptions['subscribers']>,
  options: Pick<ReadHandlers, 'onProgress'> = {},
): Promise<ReplayResult> {
  let session!: Session;
  try {
    const result = await readTrace(inputs, {
      onHeader({ origin }) {
        session = setup({ bus: createBus({ origin }), subscribers });
        return session.ready;
      },
      onEvent: (event) => session.bus.publish(event),
      onProgress(progress) {
        session.bus.flush();
        return options.onProgress?.(progress);
      },
    });
    return { ...result, status: session.bus.status() };
  } finally {
    await session?.finish();
  }
}
