import { createBus, EVENT_TYPES, measured, setup } from '../src';

export const plugin = (name, init, options?) => ({ name, apiVersion: 1, init, options });

export function recorder(types = EVENT_TYPES) {
  const events = [];
  const subscriber = plugin('recorder', ({ on }) => {
    for (const type of types) on(type, (event) => void events.push(event));
  });
  return { events, subscriber, of: (type) => events.filter((event) => event.type === type) };
}

/** A new bus with these subscribers, and then a recorder. */
export function traced(subscribers = [], config = {}) {
  const bus = createBus();
  const warnings = [];
  const { subscriber, ...recording } = recorder();
  const warn = (message) => warnings.push(message);
  const session = setup({ bus, subscribers: [...subscribers, subscriber], warn, ...config });
  return { bus, session, warnings, ...recording };
}

export const timed = (start, end, extra = {}) =>
  measured({ start, end, clock: 'test', resolution: 1, uncertainty: 0, ...extra });
