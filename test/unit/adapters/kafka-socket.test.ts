import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Api, KafkaSocket } from '../../../src/adapters/kafka/connection/kafka-socket';
import { returnBytes, takeBytes } from '../../../src/adapters/kafka/connection/slabs';

const API: Api = { name: 'Test', key: 7, version: 3, timeoutMs: 1000, isPlain: true };
let server: Server;
let socket: KafkaSocket;

function frameOf(correlationId: number, body: Buffer): Buffer {
  const head = Buffer.alloc(8);
  head.writeInt32BE(4 + body.length);
  head.writeInt32BE(correlationId, 4);
  return Buffer.concat([head, body]);
}

/** Each request is short enough to come in one piece. */
async function connectTo(answer: (request: Buffer, peer: Socket) => unknown): Promise<void> {
  server = createServer((peer) =>
    peer
      .setNoDelay()
      .on('error', () => undefined)
      .on('data', (request) => answer(request, peer)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  socket = new KafkaSocket('127.0.0.1', (server.address() as AddressInfo).port, undefined, 'me');
  await socket.ready;
}

afterEach(() => {
  socket.close(new Error('done'));
  server.close();
});

test('a request gets its header, and a response of any size comes whole, however it is cut up', async () => {
  const requests: string[] = [];
  const bodyOf = (length: number) => Buffer.alloc(length, `answer of ${length}`);
  await connectTo(async (request, peer) => {
    requests.push(request.toString('hex'));
    const frame = frameOf(request.readInt32BE(8), bodyOf(request.readInt32BE(16)));
    for (let at = 0, length = 1; at < frame.length; at += length, length *= 2) {
      peer.write(frame.subarray(at, at + length));
      await nextTurn();
    }
  });
  for (const length of [0, 1, 16_376, 16_377, 300_000, 7_000_000, 300_001, 5]) {
    const request = Buffer.alloc(4);
    request.writeInt32BE(length);
    const response = await socket.send(API, request);
    expect(response.equals(bodyOf(length))).toBe(true);
    returnBytes(response);
  }
  expect(requests[1]).toBe(['00000010', '0007', '0003', '00000002', '00026d65', '00000001'].join(''));
});

test.each([
  ['another protocol', (peer: Socket) => peer.write('HTTP/1.1 400 Bad Request\r\n'), /KAFKA_SECURITY_PROTOCOL/],
  ['the answer to another request', (peer: Socket) => peer.write(frameOf(9, Buffer.of(1))), /not in Kafka's protocol/],
  [
    'more than it announces',
    (peer: Socket) => peer.write(Buffer.concat([frameOf(1, Buffer.of()), Buffer.of(1)])),
    /not in/,
  ],
  ['half an answer', (peer: Socket) => peer.end(frameOf(1, Buffer.alloc(99)).subarray(0, 50)), /broker closed/],
])('%s fails the request and ends the connection', async (_, answer, message) => {
  await connectTo((_request, peer) => answer(peer));
  await expect(socket.send(API, Buffer.of(1))).rejects.toThrow(message);
  await expect(socket.send(API, Buffer.of(1))).rejects.toThrow('closed');
});

test('a buffer is lent to one user at a time', async () => {
  await connectTo(() => undefined);
  const [first, second] = [takeBytes(500_000), takeBytes(500_000)];
  returnBytes(first.subarray(9));
  const buffers = [takeBytes(400_000), takeBytes(400_000)].map(({ buffer }) => buffer);
  expect([buffers[0] === first.buffer, buffers[1] === first.buffer, buffers.includes(second.buffer)]).toEqual([
    true,
    false,
    false,
  ]);
});
