import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { messageOf, printable } from '@kernspan/core';
import { warnOnStderr } from '@kernspan/loader';
import spawn from 'cross-spawn';
import which from 'which';
import { shellWord } from '../../capture/trace';
import { inheritedDescriptors } from './descriptors';
import { GroupWitness } from './group-witness';

const SIGNALS: readonly NodeJS.Signals[] =
  process.platform === 'win32'
    ? ['SIGINT', 'SIGBREAK']
    : ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'];

/** A signal that reaches us this soon after the command ended is the one that ended it. */
const SAME_SIGNAL_MS = 500;

// As the module loads, before a plugin or the trace has opened anything.
const stdio = inheritedDescriptors();

export interface Outcome {
  readonly status: number | null;
  readonly signal: NodeJS.Signals | null;
  /** Resolves if the user sends another signal after the command has ended. */
  readonly interrupted: Promise<void>;
}

export const findCommand = (command: string): string | null => which.sync(command, { nothrow: true });

export function whyNotFound(command: string): string {
  if (!existsSync(command)) return 'no such executable. Check its name and PATH.';
  const interpreter = /\.py$/.test(command) ? 'python' : /\.[cm]?[jt]s$/.test(command) ? 'node' : undefined;
  if (interpreter) return `that is a script. Run it as: ${interpreter} ${shellWord(command)}`;
  return 'that file is not executable, or is named without its folder, as in ./program.';
}

/** Runs a command on our own stdio. It gets each signal once, as it would have without us. */
export function runCommand(
  command: string,
  args: readonly string[],
  env: NodeJS.ProcessEnv,
): Promise<Outcome> {
  // Node makes a pipe non-blocking when it first opens it, which the command would share. Spawning undoes that.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  // A subscriber, such as the flight recorder, may have claimed a signal. It cannot claim the two that stop a program.
  const claimed = SIGNALS.filter(
    (signal) => signal !== 'SIGINT' && signal !== 'SIGTERM' && process.listenerCount(signal) > 0,
  );
  const witness = new GroupWitness(claimed);
  let endedAt = Infinity;
  const interrupted = new Promise<void>((interrupt) => {
    for (const signal of SIGNALS) {
      if (claimed.includes(signal)) continue;
      process.on(signal, async () => {
        if (performance.now() - endedAt > SAME_SIGNAL_MS) interrupt();
        else if (!(await witness.alsoGotTheSignal())) child.kill(signal);
      });
    }
  });
  const child = spawn(command, args, { env, stdio });
  return new Promise((resolve) => {
    const end = (status: number | null, signal: NodeJS.Signals | null) => {
      endedAt = performance.now();
      resolve({ status, signal, interrupted });
    };
    child.on('exit', end).on('error', (error) => {
      warnOnStderr(`kernspan: cannot run "${printable(command)}": ${printable(messageOf(error))}`);
      end(126, null);
    });
  });
}

/** Ends this process the way that the command ended, once our own output is out. */
export async function exitLike({ status, signal }: Outcome): Promise<never> {
  const drained = (stream: NodeJS.WriteStream) => new Promise((resolve) => stream.write('', resolve));
  await Promise.all([drained(process.stdout), drained(process.stderr)]);
  if (!signal) return process.exit(status);
  // Removing the last listener restores the default action, also for a signal that Node ignores.
  if (signal !== 'SIGKILL') process.on(signal, () => {}).removeAllListeners(signal);
  // No file can be made there, so a core dump of ours cannot replace the command's.
  if (process.platform === 'linux' && existsSync('/proc')) process.chdir('/proc');
  process.kill(process.pid, signal);
  return process.exit(128 + constants.signals[signal]);
}
