import { readFileSync } from 'node:fs';
import { KernspanError, messageOf } from '@kernspan/core';
import { type Environment, parsePairs } from './environment';
import { MAX_MILLISECONDS, type OtlpOptions, PROTOCOLS, type Protocol } from './options';

export type Signal = 'traces' | 'metrics';

/** Where and how one signal is sent. `url` and `headers` may hold secrets: no message may quote them. */
export interface Destination {
  readonly url: string;
  readonly protocol: Protocol;
  readonly headers: Readonly<Record<string, string>>;
  readonly gzip: boolean;
  readonly timeoutMs: number;
  readonly tls: { readonly ca?: string; readonly cert?: string; readonly key?: string };
}

const DEFAULT_ENDPOINT = 'http://localhost:4318';
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

function parseUrl(text: string, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new KernspanError(`${source} is not an http or https URL. Write it like ${DEFAULT_ENDPOINT}.`);
}

function endpointOf(signal: Signal, option: string | undefined, env: Environment): string {
  const exact = env.find(`OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_ENDPOINT`);
  if (exact && !option) return parseUrl(exact.value, exact.name).href;
  const general = 'OTEL_EXPORTER_OTLP_ENDPOINT';
  const url = option
    ? parseUrl(option, 'The option "endpoint"')
    : parseUrl(env.text(general) ?? DEFAULT_ENDPOINT, general);
  // Exporters' own options take the whole URL, so people paste that.
  const base = option ? url.pathname.replace(/\/v1\/traces\/?$/, '') : url.pathname;
  url.pathname = `${base.replace(/\/$/, '')}/v1/${signal}`;
  return url.href;
}

function parseHeaders(text: string | undefined, source: string, decode?: (part: string) => string) {
  const pairs = parsePairs(text ?? '', decode);
  if (!pairs?.every(([name, value]) => HEADER_NAME.test(name) && HEADER_VALUE.test(value))) {
    throw new KernspanError(
      `${source} is not a list of headers. Write it like api-key=abc,tenant=a%20b. It is not shown here, as it may hold a secret.`,
    );
  }
  return pairs.map(([name, value]) => [name.toLowerCase(), value] as const);
}

function readPem(path: string | undefined, what: string): string | undefined {
  if (!path) return undefined;
  if (path.includes('-----BEGIN')) throw new KernspanError(`Give the path of the ${what}, not its contents.`);
  let text: string;
  try {
    text = readFileSync(path, 'utf8');
  } catch (error) {
    throw new KernspanError(`The ${what} cannot be read (${messageOf(error)}). Give the path of a PEM file.`);
  }
  if (text.includes('-----BEGIN')) return text;
  throw new KernspanError(`The ${what} ${path} is not in PEM form. Convert it with openssl.`);
}

function checkIdentity(cert: string | undefined, key: string | undefined): void {
  if (!cert || !key) throw new KernspanError('A client certificate and its key go together. Give both.');
  try {
    process.getBuiltinModule('node:tls').createSecureContext({ cert, key });
  } catch (error) {
    throw new KernspanError(
      `The client certificate and key do not make a pair (${messageOf(error)}). Check both files.`,
    );
  }
}

export function resolveDestination(signal: Signal, options: OtlpOptions, env: Environment): Destination {
  const names = (setting: string) => [
    `OTEL_EXPORTER_OTLP_${signal.toUpperCase()}_${setting}`,
    `OTEL_EXPORTER_OTLP_${setting}`,
  ];
  const protocol = options.protocol ?? env.choice([...PROTOCOLS, 'grpc'], ...names('PROTOCOL'));
  if (protocol === 'grpc') {
    throw new KernspanError(
      `${env.find(...names('PROTOCOL'))?.name} asks for gRPC, but Kernspan sends OTLP over HTTP. Name the collector's HTTP port: otlp?protocol=http/protobuf&endpoint=${DEFAULT_ENDPOINT}`,
    );
  }
  const cert = readPem(
    options.clientCertificate ?? env.text(...names('CLIENT_CERTIFICATE')),
    'client certificate',
  );
  const key = readPem(options.clientKey ?? env.text(...names('CLIENT_KEY')), 'client key');
  if (cert || key) checkIdentity(cert, key);
  return {
    url: endpointOf(signal, options.endpoint, env),
    protocol: protocol ?? 'http/protobuf',
    headers: Object.fromEntries([
      ...names('HEADERS')
        .reverse()
        .flatMap((name) => parseHeaders(env.text(name), name, decodeURIComponent)),
      ...parseHeaders(options.headers, 'The option "headers"'),
    ]),
    gzip: (options.compression ?? env.choice(['gzip', 'none'], ...names('COMPRESSION'))) === 'gzip',
    // Zero would mean no limit, but the program's exit is always bounded.
    timeoutMs: options.timeoutMs ?? (env.number(0, MAX_MILLISECONDS, ...names('TIMEOUT')) || 10_000),
    tls: { ca: readPem(options.certificate ?? env.text(...names('CERTIFICATE')), 'certificate'), cert, key },
  };
}
