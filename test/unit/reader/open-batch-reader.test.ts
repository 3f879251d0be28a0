import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { BatchReader } from '../../../src/adapters/kafka/reader/batch/batch-reader';
import { openBatchReader } from '../../../src/adapters/kafka/reader/batch/open-batch-reader';
import { library } from '../../support/record-batches';

const servers: Server[] = [];

afterEach(() => Promise.all(servers.splice(0).map((server) => once(server.close(), 'close'))));

async function serve(onRequest: (socket: Socket, request: Buffer) => void): Promise<string> {
  const server = createServer((socket) =>
    socket.on('error', () => undefined).on('data', (data) => onRequest(socket, data)),
  );
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Answers ApiVersions, with Fetch up to the given version. */
function broker(maxFetchVersion: number): Promise<string> {
  return serve((socket, request) => {
    const out = library.Writer.create().appendInt32(request.readInt32BE(8)).appendInt16(0).appendInt32(2);
    for (const number of [1, 0, maxFetchVersion, 3, 0, 12]) out.appendInt16(number);
    socket.write(out.prependLength().buffer);
  });
}

function open(...brokers: string[]) {
  return openBatchReader({ brokers, tls: undefined, sasl: undefined, properties: {} }, () => undefined);
}

test('refuses a broker without topic ids in its fetches', async () => {
  await expect(open(await broker(12))).rejects.toThrow('the broker lacks Fetch version 13');
});

test('does not wait for a silent broker when another answers', async () => {
  const addresses = [await serve(() => undefined), await broker(13)];
  // With the timers stopped, no time-out can end a wait for the silent one.
  const timers = jest.spyOn(globalThis, 'setTimeout').mockImplementation(jest.fn());
  const reader = await open(...addresses).finally(() => timers.mockRestore());
  expect(reader).toBeInstanceOf(BatchReader);
  await reader.close();
});

test('names the broker that hangs up, after a second try', async () => {
  let tries = 0;
  const address = await serve((socket) => void (tries++, socket.destroy()));
  await expect(open(address)).rejects.toMatchObject({
    code: 'broker_unreachable',
    message: expect.stringContaining(address),
  });
  expect(tries).toBe(2);
});
