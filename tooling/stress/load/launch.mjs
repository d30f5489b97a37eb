import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { root } from '../../setup/shell.mjs';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const CLI = join(root, 'apps/cli/bin/kernspan.js');

function node(args, env) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(KERNSPAN|OTEL)_/.test(name));
  const child = spawn(process.execPath, args, {
    cwd: root,
    env: { ...Object.fromEntries(inherited), ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (text) => {
      output[name] += text;
    });
  }
  return { child, output, done: once(child, 'close').then(([status]) => ({ status, ...output })) };
}

/** Starts the workload `untraced`, under `register` or under `run`. With a collector, `otlp` is on too. */
export function launch(mode, shape, { trace, collector, gzip = false } = {}) {
  const workload = [here('workload.mjs'), JSON.stringify(shape)];
  if (mode === 'untraced') return node(workload);
  const subscribers = [`json?path=${encodeURIComponent(trace)}&gzip=${gzip}`, 'console', collector && 'otlp'];
  if (mode === 'run') subscribers.push(here('memory.mjs'));
  const env = {
    KERNSPAN_SUBSCRIBERS: subscribers.join(),
    OTEL_EXPORTER_OTLP_ENDPOINT: collector?.url,
    // So that what a killed CLI leaves behind goes with the trace.
    TMPDIR: join(trace, '..'),
  };
  const prefix = mode === 'run' ? [CLI, 'run', '--', process.execPath] : ['--import', 'kernspan/register'];
  return node([...prefix, ...workload], env);
}

export const memoryLines = (stdout) =>
  [...stdout.matchAll(/^memory (.*)/gm)].map(([, json]) => JSON.parse(json));

/** What `kernspan report` says of a trace, with the peak memory that it took. */
export async function report(trace) {
  // Not on stdout, where a large report can leave the pipe too full for the memory line.
  const output = `${trace}.report`;
  const args = ['--import', here('memory.mjs'), CLI, 'report', trace, '--format', 'json', '-o', output];
  const { status, stdout, stderr } = await node(args).done;
  if (status !== 0) throw new Error(`${trace} does not open: ${stderr}`);
  const { peakMb } = memoryLines(stdout)[0];
  return { ...JSON.parse(readFileSync(output, 'utf8')), peakMb };
}
