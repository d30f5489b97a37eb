import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KernspanError } from '@kernspan/core';
// Not playwright-core, which lets a new worker run before a script can be injected into it.
import connect, { type Client } from 'chrome-remote-interface';
import { within } from './timeout';

const START_TIMEOUT_MS = 60_000;
const CLOSE_TIMEOUT_MS = 3000;

const FLAGS = [
  '--remote-debugging-port=0',
  // The browser quits when this pipe closes, so it cannot outlive a command that was killed.
  '--remote-debugging-pipe',
  '--no-startup-window',
  '--no-first-run',
  '--no-default-browser-check',
  '--disable-search-engine-choice-screen',
  '--password-store=basic',
  '--use-mock-keychain',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-component-extensions-with-background-pages',
  '--disable-default-apps',
  '--disable-sync',
  '--disable-breakpad',
  '--disable-domain-reliability',
  '--no-pings',
  // A page keeps its pace while the terminal covers its window.
  '--disable-background-timer-throttling',
  '--disable-backgrounding-occluded-windows',
  '--disable-renderer-backgrounding',
  // A page that is left ends there, and is not frozen with its results still pending.
  '--disable-back-forward-cache',
];

// With no window to close, a page ends the run by calling `window.close()`.
const HEADLESS_FLAGS = [
  '--headless',
  '--window-size=1280,800',
  '--blink-settings=allowScriptsToCloseWindows=true',
];

export interface LaunchOptions {
  readonly executable: string;
  readonly headless: boolean;
  readonly flags: readonly string[];
}

export interface Browser {
  readonly pid: number;
  readonly client: Client;
  /** Settles when the connection is gone: the browser quit or crashed. */
  readonly disconnected: Promise<void>;
  /** Ends the browser and removes its profile. Never rejects. */
  close(): Promise<void>;
}

/** The browser's DevTools address, which it prints once it is ready. */
function endpointOf(child: ChildProcess, executable: string): Promise<string> {
  return new Promise((resolve, reject) => {
    let log = '';
    const fail = (what: string) => {
      const lastLines = log.trim().split('\n').slice(-5).join('\n');
      const advice = 'Check that it starts by itself, or set CHROME_PATH to another Chrome or Chromium.';
      reject(new KernspanError(`${executable} ${what}. ${advice}${lastLines && ` It said:\n${lastLines}`}`));
    };
    setTimeout(() => fail(`was not ready after ${START_TIMEOUT_MS / 1000} s`), START_TIMEOUT_MS).unref();
    child.on('error', (error) => fail(`could not be started (${error.message})`));
    child.on('close', (status, signal) => fail(`ended with ${signal ?? `status ${status}`} while starting`));
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-4096);
      const endpoint = /^DevTools listening on (ws:\S+)\s/m.exec(log)?.[1];
      if (endpoint) resolve(endpoint);
    });
  });
}

export async function launch({ executable, headless, flags }: LaunchOptions): Promise<Browser> {
  if (!headless && process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
    throw new KernspanError('There is no display to open a window on. Add --headless.');
  }
  const profile = mkdtempSync(join(tmpdir(), 'kernspan-browser-'));
  const args = [
    ...FLAGS,
    `--user-data-dir=${profile}`,
    ...(headless ? HEADLESS_FLAGS : []),
    // Chromium refuses to run as root with its sandbox on.
    ...(process.getuid?.() === 0 ? ['--no-sandbox'] : []),
    ...flags,
  ];
  // In a process group of its own, so that Ctrl-C leaves it running until its results are in.
  const child = spawn(executable, args, {
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
  });
  const exited = new Promise<true>((resolve) =>
    child.on('exit', () => resolve(true)).on('error', () => resolve(true)),
  );
  for (const pipe of child.stdio) pipe?.on('error', () => {});

  const kill = () => {
    try {
      if (child.pid) process.kill(process.platform === 'win32' ? child.pid : -child.pid, 'SIGKILL');
    } catch {
      // It has already gone.
    }
    for (const pipe of child.stdio) pipe?.destroy();
    try {
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    } catch {
      // A leftover temporary folder is no reason to lose the trace.
    }
    process.off('exit', kill);
  };
  process.on('exit', kill);

  try {
    const client = await connect({ target: await endpointOf(child, executable), local: true });
    return {
      pid: child.pid ?? 0,
      client,
      disconnected: new Promise((resolve) => client.on('disconnect', resolve)),
      async close() {
        client.send('Browser.close').catch(() => {});
        await within(CLOSE_TIMEOUT_MS, exited);
        kill();
      },
    };
  } catch (error) {
    kill();
    throw error;
  }
}
