import type { Bus } from '@kernspan/core';
import { Receiver } from '@kernspan/core/wire';
import type { Client } from 'chrome-remote-interface';
import type { Backlog } from './backlog';
import { BINDING, DRAIN, DRAIN_TIMEOUT_MS, type Greeting } from './protocol';
import { within } from './timeout';

interface Context {
  readonly sessionId: string;
  readonly contextId: number;
  readonly name: string;
  readonly receiver: Receiver;
  /** Ends the wait for a context that went away while it was being drained. */
  onClose?: () => void;
}

/** Republishes the events of every page, iframe and worker, each as a thread of its own, on the bus's clock. */
export class Contexts {
  private readonly live = new Map<string, Context>();
  private nextThreadId = 0;

  constructor(
    private readonly client: Client,
    private readonly bus: Bus,
    private readonly pid: number,
    backlog: Backlog,
  ) {
    const closeSession = (sessionId: string | undefined) => backlog.run(() => this.closeSession(sessionId));
    client.on('Runtime.bindingCalled', ({ name, payload, executionContextId }, sessionId = '') => {
      if (name === BINDING) backlog.run(() => this.receive(sessionId, executionContextId, payload));
    });
    client.on('Runtime.executionContextDestroyed', ({ executionContextId }, sessionId) =>
      backlog.run(() => this.close(`${sessionId} ${executionContextId}`)),
    );
    client.on('Runtime.executionContextsCleared', (_, sessionId) => closeSession(sessionId));
    client.on('Target.detachedFromTarget', ({ sessionId }) => closeSession(sessionId));
    client.on('Inspector.targetCrashed', (_, sessionId) => closeSession(sessionId));
  }

  /** Asks each context for the results that are still pending, and waits a bounded time for them. */
  async drain(): Promise<void> {
    const expression = `globalThis[Symbol.for('${DRAIN}')]()`;
    await Promise.all(
      [...this.live.values()].map(async (context) => {
        const { sessionId, contextId } = context;
        const answered = new Promise<true>((resolve) => {
          const done = () => resolve(true);
          context.onClose = done;
          this.client
            .send('Runtime.evaluate', { expression, contextId, awaitPromise: true }, sessionId)
            .then(done, done);
        });
        // The extra second lets a context's own timeout, which can say more, come first.
        if (await within(DRAIN_TIMEOUT_MS + 1000, answered)) return;
        this.bus.report({
          code: 'context_unresponsive',
          message: `The ${context.name} was too busy to answer at the end, so its last events may be missing.`,
          lostEvents: 1,
        });
      }),
    );
  }

  /** Settles whatever is still pending as unknown. */
  closeAll(): void {
    for (const key of this.live.keys()) this.close(key);
  }

  private receive(sessionId: string, contextId: number, payload: string): void {
    const key = `${sessionId} ${contextId}`;
    if (!payload.startsWith('{')) {
      this.live.get(key)?.receiver.push(Buffer.from(payload, 'base64'));
      return;
    }
    this.close(key);
    this.live.set(key, { sessionId, contextId, ...this.greet(JSON.parse(payload)) });
  }

  private greet(greeting: Greeting): Pick<Context, 'name' | 'receiver'> {
    const name = `${greeting.kind} ${greeting.name}`;
    const thread = { pid: this.pid, threadId: this.nextThreadId++, name };
    const offset = Number(BigInt(greeting.origin) - this.bus.origin);
    return { name, receiver: new Receiver(this.bus, { offset, thread }) };
  }

  private closeSession(sessionId: string | undefined): void {
    for (const [key, context] of this.live) if (context.sessionId === sessionId) this.close(key);
  }

  private close(key: string): void {
    const context = this.live.get(key);
    this.live.delete(key);
    context?.receiver.close();
    context?.onClose?.();
  }
}
