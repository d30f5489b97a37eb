import { type BusEvent, EVENT_TYPES, type EventMap, type EventType, type Subscriber } from '@kernspan/core';

/** A subscriber that keeps what it hears. */
export interface Recorder extends Subscriber {
  /** Every event, in the order it was published. */
  readonly events: readonly BusEvent[];
  ofType<Type extends EventType>(type: Type): EventMap[Type][];
}

export function recordingSubscriber(): Recorder {
  const events: BusEvent[] = [];
  return {
    name: 'recorder',
    apiVersion: 1,
    events,
    ofType: <Type extends EventType>(type: Type) =>
      events.filter((event): event is EventMap[Type] => event.type === type),
    init({ on }) {
      for (const type of EVENT_TYPES) on(type, (event) => void events.push(event));
    },
  };
}
