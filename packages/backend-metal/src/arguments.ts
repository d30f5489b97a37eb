import { KernspanError, suggest } from '@kernspan/core';
import type { CommandOptions, ObserverOptions, Scope } from './types';

const WORK = ['compute', 'render', 'blit', 'none'];

function checkWhole(name: string, value: unknown, least: number): void {
  if (Number.isSafeInteger(value) && (value as number) >= least) return;
  throw new KernspanError(`${name} cannot be ${String(value)}. Use a whole number of at least ${least}.`);
}

export function checkObserverOptions({ sink, maxEvents = 0, maxBytes = 0, maxPending = 1 }: ObserverOptions) {
  checkWhole('maxEvents', maxEvents, 0);
  checkWhole('maxBytes', maxBytes, 0);
  checkWhole('maxPending', maxPending, 1);
  if (sink !== undefined && typeof sink?.command !== 'function') {
    throw new KernspanError('A sink must be an object like { command(event) {}, timing(event) {} }.');
  }
}

/** Returns a copy, so that the caller may go on changing its own. */
export function checkedScope(scope: Scope | undefined): Scope | undefined {
  if (scope === undefined) return undefined;
  checkWhole("A scope's epoch", scope?.epoch, 0);
  checkWhole("A scope's id", scope.id, 0);
  return { epoch: scope.epoch, id: scope.id };
}

export function checkedCommandOptions({ label, scope, work = 'compute' }: CommandOptions): CommandOptions {
  if (!WORK.includes(work))
    throw new KernspanError(`work cannot be "${work}". ${suggest(String(work), WORK)}`);
  return { label: label && String(label), scope: checkedScope(scope), work };
}

export function refuseHandle(protocol: string): never {
  throw new KernspanError(
    `The handle is not a live ${protocol}: it is null, malformed, another kind of object, or already destroyed. Pass the object's address as a bigint.`,
  );
}
