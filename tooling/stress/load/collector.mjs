import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

/** Counts the workload's spans at a path of protobuf field numbers. The exporter's own root spans are left out. */
function countSpans(bytes, [field, ...deeper]) {
  let at = 0;
  let count = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (!(bytes[at++] & 128)) return value;
    }
  };
  while (at < bytes.length) {
    const [tag, length] = [varint(), varint()];
    const message = bytes.subarray(at, at + length);
    at += length;
    if (tag >> 3 !== field) continue;
    count += deeper.length > 0 ? countSpans(message, deeper) : Number(message.includes('kernel_'));
  }
  return count;
}

/** An OTLP endpoint on loopback that only counts spans. */
export async function countingCollector() {
  const collector = { spans: 0 };
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => Buffer.alloc(0));
    if (request.url === '/v1/traces') collector.spans += countSpans(body, [1, 2, 2]);
    response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  return Object.assign(collector, { url: `http://127.0.0.1:${server.address().port}`, close });
}
