import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { consumerGroupMembers } from '../../../src/adapters/kafka/admin/consumer-group-members';

test('a broker that hangs up gives a fault, where the binding would crash the process', async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const brokers = [`127.0.0.1:${(server.address() as AddressInfo).port}`];
  try {
    await expect(
      consumerGroupMembers('g', { brokers, tls: undefined, sasl: undefined, properties: {} }),
    ).rejects.toMatchObject({
      code: 'broker_unreachable',
      message: expect.stringContaining(brokers[0]),
    });
  } finally {
    server.close();
  }
});
