import { hostname } from 'node:os';
import { KernspanError } from '@kernspan/core';
import { version } from '../package.json';
import { type Destination, resolveDestination, type Signal } from './destination';
import { type Environment, parsePairs } from './environment';
import { MAX_MILLISECONDS, type OtlpOptions } from './options';
import { type Parent, parseTraceparent } from './parents';

export interface Config {
  /** A signal that is switched off has none. */
  readonly destinations: Partial<Record<Signal, Destination>>;
  readonly resource: Readonly<Record<string, string>>;
  readonly inherited: Parent | undefined;
  readonly ratio: number;
  readonly delayMs: number;
  readonly batchSize: number;
  readonly queueSize: number;
  readonly waitWhenFull: boolean;
  readonly metricIntervalMs: number;
  readonly deltaMetrics: boolean;
}

type Warn = (message: string) => void;

function resourceOf(options: OtlpOptions, env: Environment, warn: Warn): Record<string, string> {
  const inherited = parsePairs(env.text('OTEL_RESOURCE_ATTRIBUTES') ?? '', decodeURIComponent);
  if (!inherited) warn('OTEL_RESOURCE_ATTRIBUTES is ignored. Write it like team=search,zone=eu%20west.');
  const given = parsePairs(options.resource ?? '');
  if (!given) throw new KernspanError('The option "resource" is malformed. Write it like team=search.');
  const named = (name: string | undefined) => name && { 'service.name': name };
  return {
    'service.name': 'unknown_service:node',
    // Each exporter needs an identity of its own, or the totals of two processes would overwrite each other.
    'service.instance.id': crypto.randomUUID(),
    'host.name': hostname(),
    'telemetry.sdk.name': 'kernspan',
    'telemetry.sdk.language': 'nodejs',
    'telemetry.sdk.version': version,
    ...Object.fromEntries(inherited ?? []),
    ...named(env.text('OTEL_SERVICE_NAME')),
    ...Object.fromEntries(given),
    ...named(options.serviceName),
  };
}

function inheritedParent(env: Environment, warn: Warn): Parent | undefined {
  const traceparent = env.text('TRACEPARENT');
  const parent = traceparent ? parseTraceparent(traceparent, env.text('TRACESTATE')) : undefined;
  if (traceparent && !parent) warn('TRACEPARENT is ignored. Write it as 00-<32 hex>-<16 hex>-<2 hex>.');
  return parent;
}

export function resolveConfig(options: OtlpOptions, env: Environment, warn: Warn): Config {
  const sampler = env.text('OTEL_TRACES_SAMPLER')?.toLowerCase() ?? '';
  const sampledShare = () => {
    if (sampler.endsWith('always_off')) return 0;
    return sampler.endsWith('traceidratio') ? (env.number(0, 1, 'OTEL_TRACES_SAMPLER_ARG') ?? 1) : 1;
  };
  const exported = (signal: Signal) =>
    env.text('OTEL_SDK_DISABLED')?.toLowerCase() !== 'true' &&
    env.text(`OTEL_${signal.toUpperCase()}_EXPORTER`)?.toLowerCase() !== 'none';
  const traces = options.traces ?? (exported('traces') && (sampler !== 'always_off' || !!options.ratio));
  const metrics = options.metrics ?? exported('metrics');
  const positive = (name: string) => env.number(1, MAX_MILLISECONDS, name);
  const queueSize = options.queueSize ?? positive('OTEL_BSP_MAX_QUEUE_SIZE') ?? 32_768;
  const temporality = env.choice(
    ['cumulative', 'delta', 'lowmemory'],
    'OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE',
  );
  return {
    destinations: {
      ...(traces && { traces: resolveDestination('traces', options, env) }),
      ...(metrics && { metrics: resolveDestination('metrics', options, env) }),
    },
    resource: resourceOf(options, env, warn),
    inherited: inheritedParent(env, warn),
    ratio: options.ratio ?? sampledShare(),
    delayMs: options.delayMs ?? env.number(0, MAX_MILLISECONDS, 'OTEL_BSP_SCHEDULE_DELAY') ?? 5000,
    batchSize: Math.floor(
      Math.min(options.batchSize ?? positive('OTEL_BSP_MAX_EXPORT_BATCH_SIZE') ?? 512, queueSize),
    ),
    queueSize,
    waitWhenFull: options.whenFull === 'wait',
    metricIntervalMs: options.metricIntervalMs ?? positive('OTEL_METRIC_EXPORT_INTERVAL') ?? 60_000,
    deltaMetrics: temporality === 'delta' || temporality === 'lowmemory',
  };
}
