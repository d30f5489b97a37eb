import type { CommandEvent, InvalidReason, ObserverOptions, Timestamps } from './types';

/** What one observer hands to its own sink. It fails closed: once invalid, it only counts. */
export class Capture {
  droppedEvents = 0;
  unknownScopes = 0;
  invalidReason: InvalidReason | undefined = undefined;
  private events = 0;
  private bytes = 0;

  constructor(private readonly options: ObserverOptions) {
    const { timing, sink } = options;
    if (timing && sink && typeof sink.timing !== 'function') this.invalidReason = 'sink_lacks_timing';
  }

  add(command: CommandEvent, timing: Timestamps): void {
    const { sink } = this.options;
    if (!command.scope) this.unknownScopes++;
    this.deliver(command, false, () => sink?.command(command));
    if (!this.options.timing) return;
    const event = { ...command, timing };
    const abandoned = timing.status === 'unknown' && timing.reason === 'dropped_without_checked_timing';
    const deliverable = this.invalidReason !== 'sink_lacks_timing';
    this.deliver(event, abandoned && deliverable, () => sink?.timing?.(event));
  }

  dropCommands(count: number): void {
    this.lose('pending_limit', this.options.timing ? 2 * count : count);
  }

  private deliver(event: CommandEvent, evenIfInvalid: boolean, send: () => unknown): void {
    const { maxEvents = Infinity, maxBytes } = this.options;
    if (maxBytes !== undefined) this.bytes += Buffer.byteLength(JSON.stringify(event));
    if (this.events >= maxEvents) {
      this.lose('event_limit');
      return;
    }
    if (maxBytes !== undefined && this.bytes > maxBytes) this.invalidReason ??= 'byte_limit';
    if (this.invalidReason && !evenIfInvalid) {
      this.droppedEvents++;
      return;
    }
    this.events++;
    try {
      const result = send();
      if (result instanceof Promise) result.catch(() => this.lose('sink_failed'));
    } catch {
      this.lose('sink_failed');
    }
  }

  private lose(reason: InvalidReason, events = 1): void {
    this.invalidReason ??= reason;
    this.droppedEvents += events;
  }
}
