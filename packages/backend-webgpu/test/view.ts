/** The usual questions about a list of events. */
export function view(events) {
  const ofType = (type) => events.filter((event) => event.type === type);
  const timings = ofType('task_timing').sort((a, b) => a.taskId - b.taskId);
  return {
    events,
    ofType,
    timings,
    /** Each device task in order of submission, as "name: timed" or "name: reason". */
    results: timings.map(({ name, timing }) => `${name}: ${timing.reason ?? 'timed'}`),
    tasks: (kind) => ofType('task_end').filter((event) => event.kind === kind),
  };
}

export const duration = ({ timing }) => timing.end - timing.start;
