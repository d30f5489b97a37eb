import type { Client } from 'chrome-remote-interface';
import { BINDING } from './protocol';

// Each new target is held before its first script. Nothing in the page is rewritten, worker URLs included.
const HOLD = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true };

const SHARED_WORKERS = ['shared_worker', 'service_worker'];
const WORKERS = ['worker', ...SHARED_WORKERS];
const OF_THE_BROWSER = [...['page', ...SHARED_WORKERS].map((type) => ({ type })), { exclude: true }];
// The browser holds worklets even if they are not asked for, so they too must be attached and released.
const OF_A_TARGET = [...SHARED_WORKERS.map((type) => ({ type, exclude: true })), {}];

export interface Targets {
  /** Opens a blank tab, and gives its session once the agent is in place. */
  openTab(): Promise<string>;
  /** Settles when the last tab has closed. */
  readonly allClosed: Promise<void>;
}

/** Has `script` run first in every page, iframe and worker of the browser, now and later. */
export async function injectEverywhere(
  client: Client,
  script: string,
  onFailure: (reason: string) => void,
): Promise<Targets> {
  const tabs = new Map<string, { sessionId: string; ready: Promise<unknown> }>();

  const prepareFrame = (sessionId: string) => [
    client.send('Page.enable', undefined, sessionId),
    client.send('Page.addScriptToEvaluateOnNewDocument', { source: script, runImmediately: true }, sessionId),
  ];

  // A held worker has no WebGPU classes yet. They appear just before its first script, so it is stopped there.
  const prepareWorker = (sessionId: string) => [
    client.send('Debugger.enable', {}, sessionId),
    client.send(
      'Debugger.setInstrumentationBreakpoint',
      { instrumentation: 'beforeScriptExecution' },
      sessionId,
    ),
  ];
  client.on('Debugger.paused', (_, sessionId) => {
    client.send('Runtime.evaluate', { expression: script, silent: true }, sessionId).then(
      ({ exceptionDetails: thrown }) => thrown && onFailure(thrown.exception?.description ?? thrown.text),
      () => {},
    );
    // This also resumes it. Left on, the debugger would slow WebAssembly and stop at `debugger` statements.
    client.send('Debugger.disable', undefined, sessionId).catch(() => {});
  });

  client.on('Target.attachedToTarget', ({ sessionId, targetInfo: { targetId, type } }) => {
    const prepare = WORKERS.includes(type) ? prepareWorker : /^(page|iframe)$/.test(type) && prepareFrame;
    // The commands go out together, in order: a held target may answer none of them until it is released.
    // They fail only where the target has already gone.
    const ready = Promise.allSettled([
      ...(prepare
        ? [
            client.send('Runtime.enable', undefined, sessionId),
            client.send('Runtime.addBinding', { name: BINDING }, sessionId),
            client.send('Target.setAutoAttach', { ...HOLD, filter: OF_A_TARGET }, sessionId),
            ...prepare(sessionId),
          ]
        : []),
      client.send('Runtime.runIfWaitingForDebugger', undefined, sessionId),
    ]);
    if (type === 'page') tabs.set(targetId, { sessionId, ready });
  });
  const allClosed = new Promise<void>((resolve) => {
    client.on('Target.detachedFromTarget', ({ targetId }) => {
      if (tabs.delete(targetId ?? '') && tabs.size === 0) resolve();
    });
  });
  await client.send('Target.setAutoAttach', { ...HOLD, filter: OF_THE_BROWSER });

  return {
    allClosed,
    async openTab() {
      const { targetId } = await client.send('Target.createTarget', { url: 'about:blank' });
      const tab = tabs.get(targetId);
      if (!tab) throw new Error('The browser did not attach its new tab.');
      await tab.ready;
      return tab.sessionId;
    },
  };
}
