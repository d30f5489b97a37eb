/** Source for test programs: `kernel(name)` publishes one timed device task and hands it over, as a backend would. */
export const PUBLISH = `
const { getBus, measured } = process.getBuiltinModule('module').createRequire(process.cwd() + '/')('@kernspan/core');
const bus = getBus();
const queue = bus.createQueue({ backend: 'test', name: 'stream' });
function kernel(name) {
  const start = bus.now();
  queue.begin(name, { onDevice: true }).settle(measured({ start, end: start + 1000, clock: 'test', resolution: 1, uncertainty: 0 }));
  bus.flush();
}
`;

/** A whole third-party subscriber, as an object literal. It prints one line of what it saw. */
export const COUNTER = `{
  name: 'count',
  apiVersion: 1,
  init({ on, options }) {
    const names = [];
    on('task_end', ({ name }) => names.push(name));
    return { finish: () => process.getBuiltinModule('fs').writeSync(2, 'saw ' + names.sort() + (options.tag ?? '') + '\\n') };
  },
}`;
