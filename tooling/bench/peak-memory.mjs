import { readFileSync } from 'node:fs';

/** This process's peak resident memory. On Linux `maxRSS` will not do: it starts at the size of the parent. */
export function peakMb() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS / 1024;
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024;
}
