import { unobserved } from '../patch';

const FILTERS = ['validation', 'out-of-memory', 'internal'] as const;

/** Runs the tracer's own calls so that no error of theirs reaches the program. Resolves to whether all went well. */
export function guarded(device: GPUDevice, fn: () => void): Promise<boolean> {
  return unobserved(() => {
    let threw = false;
    for (const filter of FILTERS) device.pushErrorScope(filter);
    try {
      fn();
    } catch {
      threw = true;
    }
    return Promise.all(FILTERS.map(() => device.popErrorScope())).then(
      (errors) => !threw && !errors.some(Boolean),
      () => false,
    );
  });
}
