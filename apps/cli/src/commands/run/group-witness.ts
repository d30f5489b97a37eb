import { spawn } from 'node:child_process';

/**
 * Tells a signal that was sent to the whole process group, such as Ctrl-C, from one sent to this process alone.
 * Node does not say who sent a signal, so an idle `cat` stands in the group: if it died too, the signal was for all.
 */
export class GroupWitness {
  private ask: () => Promise<boolean>;

  /** Nobody asks about the `ignored` signals, so a death by one would be taken for the next signal's doing. */
  constructor(private readonly ignored: readonly NodeJS.Signals[]) {
    this.ask = this.post();
  }

  async alsoGotTheSignal(): Promise<boolean> {
    const { ask } = this;
    const died = await ask();
    if (died && ask === this.ask) this.ask = this.post();
    return died;
  }

  private post(): () => Promise<boolean> {
    // A Windows console sends Ctrl-C to every process on it.
    if (process.platform === 'win32') return async () => true;
    // It ends by itself when this process does, and its input closes.
    const traps = this.ignored.map((signal) => `trap '' ${signal.slice('SIG'.length)};`).join(' ');
    const cat = spawn('/bin/sh', ['-c', `${traps} ulimit -c 0; exec cat`], {
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    const death = new Promise<boolean>((resolve) => {
      cat.on('exit', (_, signal) => resolve(signal !== null)).on('error', () => resolve(false));
    });
    cat.stdin.on('error', () => {});
    return () => {
      const echo = new Promise<boolean>((resolve) => cat.stdout.once('data', () => resolve(false)));
      cat.stdin.write('?');
      return Promise.race([death, echo]);
    };
  }
}
