import type { DiagnosticEvent } from '@kernspan/core';
import type { DiagnosticRow } from './types';

const MAX_MESSAGES = 100;
const MAX_ROWS = 200;
const MAX_MESSAGE_LENGTH = 2000;
const LEVELS = ['error', 'warning', 'info'];

/** Counts diagnostics by message. Once there are many messages, only a new code gets a row. */
export class Diagnostics {
  private readonly byMessage = new Map<string, DiagnosticRow>();
  private readonly firstOfCode = new Map<string, DiagnosticRow>();

  add({ code, level, time, attributes, ...event }: DiagnosticEvent): void {
    let message = event.message.slice(0, MAX_MESSAGE_LENGTH);
    const crowded = this.byMessage.size >= MAX_MESSAGES && this.firstOfCode.has(code);
    if (crowded && !this.byMessage.has(`${code} ${message}`)) message = '(other messages)';
    const key = `${code} ${message}`;
    const row = this.byMessage.get(key);
    if (row) row.count++;
    if (row || this.byMessage.size >= MAX_ROWS) return;
    const { reason, lastTasks, liveBytes } = attributes ?? {};
    const added = {
      code,
      level,
      message,
      count: 1,
      timeNs: time,
      reason: reason === undefined ? null : String(reason),
      lastTasks: Array.isArray(lastTasks) ? lastTasks.map(String) : [],
      liveBytes: typeof liveBytes === 'number' ? liveBytes : null,
    };
    this.byMessage.set(key, added);
    if (!this.firstOfCode.has(code)) this.firstOfCode.set(code, added);
  }

  /** The first of each code leads, so that a flood of one cannot push a device loss out of sight. */
  rows(): DiagnosticRow[] {
    const rank = (row: DiagnosticRow) =>
      LEVELS.indexOf(row.level) + (this.firstOfCode.get(row.code) === row ? 0 : LEVELS.length);
    return [...this.byMessage.values()].sort((a, b) => rank(a) - rank(b)).map((row) => ({ ...row }));
  }
}
