import { InvalidArgumentError } from 'commander';

export type Warmup = { readonly warmupCalls: number } | { readonly warmupNs: number };

const NANOSECONDS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9, min: 60e9 };

export function parseDuration(text: string): number {
  if (text === '0') return 0;
  const [, amount, unit = ''] = /^(\d+\.?\d*|\.\d+) ?(ns|us|µs|ms|s|min)$/.exec(text.trim()) ?? [];
  if (!amount) throw new InvalidArgumentError('Give a time with its unit, such as 250ms or 1.5s.');
  return Math.round(Number(amount) * (NANOSECONDS[unit] as number));
}

export function parseRowCount(text: string): number {
  if (text === 'all') return Infinity;
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0, or "all".');
  return Number(text);
}

export const parseWarmup = (text: string): Warmup =>
  /^\d+$/.test(text) ? { warmupCalls: Number(text) } : { warmupNs: parseDuration(text) };
