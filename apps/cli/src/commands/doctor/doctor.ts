import { fork } from 'node:child_process';
import { type BackendCheck, printable } from '@kernspan/core';
import { formatPluginList, type PluginSpec } from '@kernspan/loader';
import { version } from '../../../package.json';
import { resolveLists } from '../../capture/plugins';
import { catalog } from '../../catalog';

const TIMEOUT_SECONDS = 60;

interface Finding extends BackendCheck {
  readonly name: string;
  /** Whether `kernspan run` uses it without being asked. */
  readonly default: boolean;
}

function examine(spec: PluginSpec): Promise<Finding> {
  const child = fork(new URL('doctor-check.js', import.meta.url), [formatPluginList([spec])], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    execArgv: [],
    timeout: TIMEOUT_SECONDS * 1000,
    killSignal: 'SIGKILL',
  });
  const identity = { name: spec.name, default: catalog.defaultBackends.split(',').includes(spec.name) };
  return new Promise((resolve) => {
    const fail = (what: string) =>
      resolve({
        ...identity,
        available: false,
        reason: `Its check ${what}. The driver may need reinstalling.`,
      });
    child.on('message', (result: BackendCheck) => resolve({ ...identity, ...result }));
    child.on('error', (error) => fail(`could not start (${error.message})`));
    child.on('close', (status, signal) =>
      fail(child.killed ? `took over ${TIMEOUT_SECONDS} s` : `ended with ${signal ?? `status ${status}`}`),
    );
  });
}

function describe({ name, available, reason, device, selfTest, default: isDefault }: Finding): string {
  const state = !available ? 'unavailable' : selfTest?.passed === false ? 'self-test FAILED' : 'usable';
  const details = [reason, device, selfTest && `Self-test: ${selfTest.detail}`];
  if (available && !isDefault) details.push(`Off by default. To use it: kernspan run --backend ${name}`);
  const lines = details.flatMap((detail) => (detail ? detail.split('\n') : []));
  return [`${name}: ${state}`, ...lines.map((line) => `  ${line}`)].map(printable).join('\n');
}

const withEveryField = (finding: Finding) => ({
  ...finding,
  device: finding.device ?? null,
  selfTest: finding.selfTest ?? null,
});

export async function doctor(flags: { json?: boolean; backend?: readonly string[] }): Promise<void> {
  const lists = [...Object.keys(catalog.backend), process.env.KERNSPAN_BACKENDS, ...(flags.backend ?? [])];
  const backends: Finding[] = [];
  // One at a time, so that self-tests do not share the GPU.
  for (const spec of resolveLists(lists, 'backend')) backends.push(await examine(spec));
  const heading = `Kernspan ${version}, Node ${process.versions.node}, ${process.platform} ${process.arch}`;
  console.log(
    '%s',
    flags.json
      ? JSON.stringify({ backends: backends.map(withEveryField) }, null, 2)
      : [heading, ...backends.map(describe)].join('\n\n'),
  );
  if (backends.some(({ selfTest }) => selfTest?.passed === false)) process.exitCode = 1;
}
