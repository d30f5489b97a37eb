// A model server that has request traces, and knows nothing of Kernspan. See README.md.
import { createServer } from 'node:http';
import { context, propagation, SpanKind, trace } from '@opentelemetry/api';
import { device, infer } from './model.mjs';
import { provider } from './telemetry.mjs';

const tracer = trace.getTracer('model-server');

const server = createServer((request, response) => {
  const caller = propagation.extract(context.active(), request.headers);
  tracer.startActiveSpan('GET /infer', { kind: SpanKind.SERVER }, caller, async (span) => {
    const x = Number(new URLSearchParams(request.url.split('?')[1]).get('x'));
    response.end(`${await infer(x)}\n`);
    span.end();
  });
});

server.listen(Number(process.env.PORT ?? 8080), '127.0.0.1', () => {
  console.log(`Listening on http://127.0.0.1:${server.address().port}`);
});

async function stop() {
  server.close();
  await provider.shutdown().catch((error) => console.error(`The request spans were not sent: ${error}`));
  device.destroy();
  process.exit();
}
process.once('SIGINT', stop).once('SIGTERM', stop);
