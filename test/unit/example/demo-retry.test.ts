import { RegistryClient } from '../../../src/adapters/registry/registry-client';
import { EmbeddedRegistry } from '../../../src/example/embedded-registry';
import { retrying } from '../../../src/services/demo';
import { loadSettings } from '../../../src/settings/load';

test('the demo asks its registry again until it answers, and not for ever', async () => {
  const server = await EmbeddedRegistry.start();
  const client = new RegistryClient(loadSettings({ env: { SCHEMA_REGISTRY_URL: server.url } }).sourceRegistry);
  const clock = { nowMs: Date.now, after: (_: number, action: () => void) => (setImmediate(action), () => undefined) };
  let failuresLeft = 3;
  const log = () => void (server.isDown = --failuresLeft !== 0);
  const registry = retrying(client, clock, new AbortController().signal, log);
  try {
    server.isDown = true;
    const id = await registry.register('a-value', '"double"');
    [server.isDown, failuresLeft] = [true, 2];
    expect(await registry.schemaById(id, 'a-value')).toMatchObject({ text: '"double"' });
    expect(failuresLeft).toBe(0);
    await expect(registry.register('a-value', '"string"')).rejects.toMatchObject({ code: 'schema_refused' });
    server.isDown = true;
    await expect(registry.latest('a-value')).rejects.toMatchObject({ code: 'registry_unreachable' });
  } finally {
    client.close();
    await server.stop();
  }
});
