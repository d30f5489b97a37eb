import type { Subscriber } from '@kernspan/core';
import { resolveConfig } from './config';
import { Environment } from './environment';
import { startExporter } from './exporter';
import { OPTIONS, type OtlpOptions } from './options';

export type { OtlpOptions };

/** Sends each device task as a span, and totals as metrics, to an OpenTelemetry collector. */
const otlp: Subscriber<OtlpOptions> = {
  name: 'otlp',
  apiVersion: 1,
  options: OPTIONS,
  init(context) {
    const ignored: string[] = [];
    const config = resolveConfig(context.options, new Environment(process.env), (message) =>
      ignored.push(message),
    );
    if (Object.keys(config.destinations).length === 0) return undefined;
    if (ignored.length > 0)
      context.report({ code: 'otlp_variable_ignored', message: `otlp: ${ignored.join(' ')}` });
    return startExporter(context, config);
  },
};

export default otlp;
