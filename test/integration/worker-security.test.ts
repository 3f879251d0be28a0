import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { checkpointTopicOf } from '../../src/storage/names';
import { KafkaServers } from '../support/kafka-cluster';
import { LIMITED_USER, oauthTokenFor, SUPER_USER } from '../support/kafka-security';
import { freePort, LOOPBACK } from '../support/processes';
import type { Environment, ProductProcess } from '../support/product-process';
import { type Rig, until, withRig } from '../support/rig';
import type { SourceTopic } from '../support/source-topic';

let servers: KafkaServers;
beforeAll(async () => {
  // Without a limit Kafka would never ask a connection to sign in again, however old its token.
  servers = await KafkaServers.start({ secured: true, properties: { 'connections.max.reauth.ms': '60000' } });
});
afterAll(() => servers.stop());

const secured = (body: (rig: Rig) => Promise<void>) => withRig(body, () => ({ bootstrap: servers.bootstrap }));

function overTls(listener: 'TLS' | 'MTLS' | 'SASL'): Environment {
  return {
    KAFKA_BROKER_URL: servers.securedBootstrap(listener),
    KAFKA_SECURITY_PROTOCOL: listener === 'SASL' ? 'SASL_SSL' : 'SSL',
    KAFKA_SSL_CA_FILE: servers.credentials.caFile,
  };
}

function login(mechanism: string, user = SUPER_USER): Environment {
  return {
    KAFKA_SASL_MECHANISM: mechanism,
    KAFKA_SASL_USERNAME: user,
    KAFKA_SASL_PASSWORD: servers.credentials.password,
  };
}

async function expectHidden(worker: ProductProcess, topic: string, secrets: readonly string[]) {
  const paths = ['/', '/healthz', '/readyz', '/metrics', '/api/subscriptions', `/api/subscriptions/${topic}`];
  const pages = await Promise.all(paths.map((path) => worker.get(path)));
  expect(pages.map(({ status }) => status)).not.toContain(0);
  await worker.stop();
  const shown = [worker.output, ...pages.map(({ body }) => body)].join('\n');
  expect(secrets.filter((secret) => shown.includes(secret))).toEqual([]);
}

describe('signing in', () => {
  const keyLine = (file: string) => readFileSync(file, 'utf8').split('\n')[1];
  const ways: Record<string, (rig: Rig) => Environment> = {
    'TLS alone': () => overTls('TLS'),
    'mTLS with an encrypted key': (rig) => ({
      ...overTls('MTLS'),
      KAFKA_SSL_CERTIFICATE_FILE: servers.credentials.clientCertificateFile,
      KAFKA_SSL_KEY_FILE: servers.credentials.encryptedClientKeyFile,
      KAFKA_SSL_KEY_PASSWORD_FILE: rig.file('key-password', `${servers.credentials.keyPassword}\n`),
    }),
    'SCRAM-SHA-512 over TLS, the password in a file': (rig) => ({
      ...overTls('SASL'),
      ...login('SCRAM-SHA-512'),
      KAFKA_SASL_PASSWORD: undefined,
      KAFKA_SASL_PASSWORD_FILE: rig.file('password', `${servers.credentials.password}\r\n`),
    }),
    'SCRAM-SHA-256 without TLS': () => ({
      KAFKA_BROKER_URL: servers.securedBootstrap('SASLPLAINTEXT'),
      KAFKA_SECURITY_PROTOCOL: 'SASL_PLAINTEXT',
      ...login('SCRAM-SHA-256'),
    }),
    'PLAIN over TLS': () => ({ ...overTls('SASL'), ...login('PLAIN') }),
  };

  test.concurrent.each(Object.keys(ways))('%s works, and shows no secret', (way) =>
    secured(async (rig) => {
      const source = await rig.topic('a');
      await source.fill(0, 5);
      const worker = await rig.worker({ ...ways[way](rig), LOG_LEVEL: 'trace', SHARDS: 1 });
      await rig.expectClosedRows(source);
      const { password, keyPassword, clientKeyFile, encryptedClientKeyFile } = servers.credentials;
      await expectHidden(worker, source.name, [
        password,
        keyPassword,
        keyLine(clientKeyFile),
        keyLine(encryptedClientKeyFile),
      ]);
    })(),
  );

  test.concurrent(
    'OAUTHBEARER works beyond the life of its first token, and shows no secret',
    secured(async (rig) => {
      const [clientSecret, lifetimeSeconds] = [`secret-of-${rig.prefix}`, 20];
      const tokens: string[] = [];
      const endpoint = createServer((request, response) => {
        const credentials = Buffer.from(`aggregator:${clientSecret}`).toString('base64');
        if (request.headers.authorization !== `Basic ${credentials}`) return void response.writeHead(401).end();
        tokens.push(oauthTokenFor(SUPER_USER, lifetimeSeconds));
        response.end(JSON.stringify({ access_token: tokens.at(-1), expires_in: lifetimeSeconds }));
      });
      const port = await freePort();
      endpoint.listen(port, LOOPBACK);
      rig.defer(() => endpoint.close());

      const source = await rig.topic('a');
      await source.fill(0, 5);
      const worker = await rig.worker({
        ...overTls('SASL'),
        KAFKA_SASL_MECHANISM: 'OAUTHBEARER',
        KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL: `http://${LOOPBACK}:${port}/token`,
        KAFKA_SASL_OAUTHBEARER_CLIENT_ID: 'aggregator',
        KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET: clientSecret,
        LOG_LEVEL: 'trace',
      });
      await rig.expectClosedRows(source);
      const expiredAtMs = Date.now() + lifetimeSeconds * 1000;
      await until(() => Date.now() > expiredAtMs, 'every token so far to expire');
      await source.fill(5, 10);
      await rig.expectClosedRows(source);
      await expectHidden(worker, source.name, [clientSecret, ...tokens]);
    }),
  );

  test.concurrent(
    'a wrong password is reported, but not shown',
    secured(async (rig) => {
      const password = `wrong-${rig.prefix}`;
      const worker = await rig.worker({ ...overTls('SASL'), ...login('SCRAM-SHA-512'), KAFKA_SASL_PASSWORD: password });
      await worker.untilLogged(/authentication/i, /KAFKA_/);
      expect((await worker.get('/readyz')).status).toBe(503);
      await expectHidden(worker, 'none', [password]);
    }),
  );

  test.concurrent(
    'a broker whose certificate no trusted authority signed is refused',
    secured(async (rig) => {
      const worker = await rig.worker({ ...overTls('TLS'), KAFKA_SSL_CA_FILE: undefined });
      await worker.untilLogged(/certificate/i, /KAFKA_/);
      expect((await worker.get('/readyz')).status).toBe(503);
    }),
  );
});

describe('the ACLs of docs/security.md', () => {
  const RESOURCES = { topic: 2, group: 3, transactionalId: 5 };
  const OPERATIONS = { read: 3, write: 4, create: 5, describe: 8 };
  const [LITERAL, PREFIXED, ALLOW] = [3, 4, 3];
  /** A name that ends in * is a prefix. */
  type Grant = readonly [keyof typeof OPERATIONS, keyof typeof RESOURCES, name: string];

  function grant(rig: Rig, ...grants: Grant[]) {
    const creations = grants.map(([operation, resource, name]) => ({
      resourceType: RESOURCES[resource],
      resourceName: name.replace('*', ''),
      resourcePatternType: name.endsWith('*') ? PREFIXED : LITERAL,
      principal: `User:${LIMITED_USER}`,
      host: '*',
      operation: OPERATIONS[operation],
      permissionType: ALLOW,
    }));
    return rig.kafka.otherAdmin('createAcls', { creations });
  }

  const outputOf = (rig: Rig, source: SourceTopic) => `${rig.prefix}-out.${source.name}`;
  const toWriteOutputs = (rig: Rig): Grant => ['write', 'topic', `${rig.prefix}-out.*`];
  const toTransact = (rig: Rig): Grant => ['write', 'transactionalId', `${rig.groupId}-*`];

  /** Signs in as the limited user, with the rights that every worker needs. */
  async function limit(rig: Rig, ...more: Grant[]) {
    rig.configure({
      ...overTls('SASL'),
      ...login('SCRAM-SHA-512', LIMITED_USER),
      TOPIC_RENAME_FORMAT: `${rig.prefix}-out.{source_topic_name}`,
      // One shard, so that all topics share a transaction.
      SHARDS: 1,
    });
    await grant(
      rig,
      ['read', 'topic', `${rig.prefix}-in-*`],
      ['read', 'topic', `${rig.groupId}-*`],
      ['write', 'topic', `${rig.groupId}-*`],
      ['read', 'group', rig.groupId],
      ...more,
    );
  }

  async function prepare(rig: Rig, ...names: string[]) {
    await rig.kafka.createTopic(checkpointTopicOf(rig.groupId), 1, { 'cleanup.policy': 'compact' });
    const sources = await Promise.all(names.map((name) => rig.topic(name)));
    for (const source of sources) {
      await rig.kafka.createTopic(outputOf(rig, source), 2);
      await source.fill(0, 5);
    }
    return sources;
  }

  test.concurrent(
    'without the right to the snapshot topic a worker replays, and with it saves',
    secured(async (rig) => {
      const [source] = await prepare(rig, 'a');
      await limit(rig, toWriteOutputs(rig), toTransact(rig));
      rig.configure({ WINDOW_SIZE: '1m', SNAPSHOT_INTERVAL: '200ms' });
      const first = await rig.worker();
      await first.untilLogged('no_snapshots', `__${rig.groupId}-snapshots`, 'grant Create');
      await grant(
        rig,
        ...(['create', 'read', 'write'] as const).map((right): Grant => [right, 'topic', `__${rig.groupId}-snapshots`]),
      );
      await first.until(async () => Number(await first.metric('snapshot_bytes_total')) > 0, 'a snapshot');
      await first.stop();
      for (const partition of [0, 1, 2]) await rig.kafka.deleteRecords(source.name, partition, 50);
      await source.fill(5, 62);
      await rig.worker();
      await rig.expectClosedRows(source, { output: outputOf(rig, source), sizeMs: 60_000 });
    }),
  );

  test.concurrent(
    'suffice for worker, status, report and reset when the topics exist',
    secured(async (rig) => {
      const [source] = await prepare(rig, 'a');
      await limit(rig, toWriteOutputs(rig), toTransact(rig));
      const worker = await rig.worker();
      await rig.expectClosedRows(source, { output: outputOf(rig, source) });
      await until(
        async () => (await rig.kafka.consumerGroupOffsets(rig.groupId, source.name))[0] === 50,
        'group offsets',
      );
      await worker.stop();
      expect(worker.output).not.toMatch(/authoriz/i);

      for (const words of [['status'], ['report'], ['reset', source.name, '--to', 'latest', '--yes']]) {
        expect(await rig.command(words)).toMatchObject({ code: 0, stdout: expect.stringContaining(source.name) });
      }
    }),
  );

  test.concurrent(
    'with Create on the same prefixes, let the worker make its topics',
    secured(async (rig) => {
      const source = await rig.topic('a');
      await source.fill(0, 5);
      await limit(rig, toWriteOutputs(rig), toTransact(rig));
      const worker = await rig.worker();
      await worker.untilLogged(checkpointTopicOf(rig.groupId), /authoriz/i, /grant/i);
      await grant(rig, ['create', 'topic', `${rig.groupId}-*`], ['create', 'topic', `${rig.prefix}-out.*`]);
      await rig.expectClosedRows(source, { output: outputOf(rig, source) });
    }),
  );

  test.concurrent.each(['describe', 'no'])(
    'an output with %s rights holds only its topic, until Write is granted',
    (rights) =>
      secured(async (rig) => {
        const [held, free] = await prepare(rig, 'held', 'free');
        await limit(rig, ['write', 'topic', outputOf(rig, free)], toTransact(rig));
        if (rights === 'describe') await grant(rig, ['describe', 'topic', outputOf(rig, held)]);
        const worker = await rig.worker();
        await worker.untilLogged(outputOf(rig, held), /grant/i);
        await worker.untilMetric('topic_error', 1, { topic: held.name });
        await free.fill(5, 10);
        await rig.expectClosedRows(free, { output: outputOf(rig, free) });
        expect(await rig.rows(outputOf(rig, held))).toEqual([]);

        await grant(rig, toWriteOutputs(rig));
        await rig.expectClosedRows(held, { output: outputOf(rig, held) });
        await worker.untilMetric('topic_error', 0, { topic: held.name });
      })(),
  );

  test.concurrent(
    'without rights on the group, give an error and no crash',
    secured(async (rig) => {
      const [source] = await prepare(rig, 'a');
      await limit(rig, toWriteOutputs(rig), toTransact(rig));
      // The prefix ACLs cover this group's topics and transactions, but not the group itself.
      rig.configure({ GROUP_ID: `${rig.groupId}-other` });
      await rig.kafka.createTopic(checkpointTopicOf(`${rig.groupId}-other`), 1, { 'cleanup.policy': 'compact' });
      const worker = await rig.worker();
      await worker.untilLogged(`${rig.groupId}-other`, /authoriz/i, /grant/i);
      expect((await worker.get('/api/subscriptions')).status).toBe(200);
      const reset = await rig.command(['reset', source.name, '--to', 'latest', '--yes']);
      expect(reset).toMatchObject({ code: 1, stderr: expect.stringMatching(/grant/i) });
    }),
  );

  test.concurrent(
    'without transaction rights, point to at_least_once, which works',
    secured(async (rig) => {
      const [source] = await prepare(rig, 'a');
      await limit(rig, toWriteOutputs(rig));
      const refused = await rig.worker();
      await refused.untilLogged('at_least_once');
      await refused.stop();
      expect(await rig.rows(outputOf(rig, source))).toEqual([]);

      for (const fromSeconds of [5, 10]) {
        await source.fill(fromSeconds, fromSeconds + 5);
        const worker = await rig.worker({ PROCESSING_GUARANTEE: 'at_least_once' });
        await rig.expectClosedRows(source, { output: outputOf(rig, source) });
        await worker.stop();
      }
    }),
  );
});
