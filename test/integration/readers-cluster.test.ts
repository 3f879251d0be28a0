import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { BatchReader } from '../../src/adapters/kafka/reader/batch/batch-reader';
import { openReader } from '../../src/adapters/kafka/reader/open-reader';
import { EmbeddedBroker } from '../../src/adapters/example/embedded-broker';
import type { RecordBatch } from '../../src/core/record-batch';
import type { KafkaSettings, SaslSettings, TlsSettings } from '../../src/settings/settings';
import { call, TestProducer } from '../support/kafka-client';
import { KafkaServers } from '../support/kafka-cluster';
import { LIMITED_USER, oauthTokenFor, type SecuredListener, SUPER_USER } from '../support/kafka-security';
import { numbered, ReaderRig, READERS } from '../support/reader-rig';
import { freePort, LOOPBACK } from '../support/processes';
import { RecordingSink } from '../support/recording-sink';
import { until } from '../support/until';

const SESSION_LIFETIME_MS = 3000;

let servers: KafkaServers;
let rig: ReaderRig;

beforeAll(async () => {
  const properties = { 'connections.max.reauth.ms': `${SESSION_LIFETIME_MS}` };
  servers = await KafkaServers.start({ brokers: 3, secured: true, properties });
}, 240_000);
afterAll(() => servers.stop());
beforeEach(() => void (rig = new ReaderRig(servers.bootstrap)));
afterEach(() => rig.close());

function tls(extra: Partial<TlsSettings> = {}): TlsSettings {
  const ca = readFileSync(servers.credentials.caFile, 'utf8');
  return { ca, certificate: undefined, key: undefined, keyPassword: undefined, verifyHostname: true, ...extra };
}

function login(mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512', username = SUPER_USER): SaslSettings {
  return { mechanism, username, password: servers.credentials.password };
}

function token(text: string): SaslSettings {
  return { mechanism: 'OAUTHBEARER', source: { kind: 'token', token: text } };
}

function via(listener: SecuredListener, settings: Partial<KafkaSettings>): Partial<KafkaSettings> {
  return { brokers: servers.securedBootstrap(listener).split(','), ...settings };
}

function allow(operation: 'describe' | 'describeConfigs', topic: string) {
  const [TOPIC, LITERAL, ALLOW, OPERATIONS] = [2, 3, 3, { describe: 8, describeConfigs: 10 }];
  const resource = { resourceType: TOPIC, resourceName: topic, resourcePatternType: LITERAL };
  const right = {
    principal: `User:${LIMITED_USER}`,
    host: '*',
    operation: OPERATIONS[operation],
    permissionType: ALLOW,
  };
  return rig.client.otherAdmin('createAcls', { creations: [{ ...resource, ...right }] });
}

test('the batch reader reads under every kind of security, for longer than an authentication lasts', async () => {
  const { clientCertificateFile, encryptedClientKeyFile, keyPassword } = servers.credentials;
  const [certificate, key] = [clientCertificateFile, encryptedClientKeyFile].map((file) => readFileSync(file, 'utf8'));
  const kinds = [
    via('TLS', { tls: tls() }),
    via('MTLS', { tls: tls({ certificate, key, keyPassword }) }),
    via('SASLPLAINTEXT', { sasl: login('PLAIN') }),
    via('SASLPLAINTEXT', { sasl: login('SCRAM-SHA-256') }),
    via('SASL', { tls: tls(), sasl: login('SCRAM-SHA-512') }),
    via('SASL', { tls: tls(), sasl: token(oauthTokenFor(SUPER_USER)) }),
  ];
  const topic = await rig.topic();
  // Enough for responses of many TLS records.
  await rig.write(topic, numbered(0, 5000));
  const sinks: RecordingSink[] = [];
  for (const kind of kinds) sinks.push((await rig.sink(await rig.reader('batch', kind), topic)).start(0));
  await Promise.all(sinks.map((sink) => sink.untilEnd(5000)));
  let end = 5000;
  for (const untilMs = Date.now() + 2.5 * SESSION_LIFETIME_MS; Date.now() < untilMs;) {
    await rig.write(topic, numbered(end, ++end));
    await Promise.all(sinks.map((sink) => sink.untilEnd(end)));
  }
  for (const sink of sinks) expect(sink.values).toEqual(numbered(0, end));
  // The broker closes a connection whose authentication has run out, which the reader would log.
  expect(rig.logs.filter(({ message }) => /closed/i.test(message))).toEqual([]);
});

test('the batch reader says why it cannot connect, without the secret', async () => {
  const wrong = { ...login('SCRAM-SHA-256'), password: 'not-the-password' };
  const claimless = `${oauthTokenFor(SUPER_USER).split('.')[0]}.e30.`;
  const reasonFor = (settings: Partial<KafkaSettings>) => rig.reader('batch', settings).then(() => 'opened', String);
  const reasons = await Promise.all([
    reasonFor(via('SASLPLAINTEXT', { sasl: wrong })),
    reasonFor(via('SASLPLAINTEXT', { sasl: token(claimless) })),
    reasonFor(via('TLS', { tls: tls({ ca: undefined }) })),
  ]);
  expect(reasons).toEqual(
    [/authentication failed/i, /refused the OAuth token/, /certificate/].map((text) => expect.stringMatching(text)),
  );
  expect(reasons.join()).not.toContain(wrong.password);
});

test('both readers report a topic that may be described but not read', async () => {
  const topic = await rig.topic();
  await rig.write(topic, ['secret']);
  await allow('describe', topic);
  for (const choice of READERS) {
    const reader = await rig.reader(choice, via('SASLPLAINTEXT', { sasl: login('PLAIN', LIMITED_USER) }));
    const sink = (await rig.sink(reader, topic)).start(0);
    expect(await sink.untilStop()).toMatchObject({ kind: 'fault', fault: { code: 'not_authorized' } });
  }
});

test('retention and leader epochs are told as far as the rights go, with none on the cluster', async () => {
  const [topic, hidden] = [await rig.topic(), await rig.topic()];
  await rig.write(topic, numbered(0, 3));
  await allow('describe', topic);
  const ask = () => {
    const cluster = rig.cluster(via('SASL', { tls: tls(), sasl: login('SCRAM-SHA-512', LIMITED_USER) }));
    const epochs = [topic, hidden].map((name) => ({ topic: name, partition: 0, leaderEpoch: 0 }));
    return Promise.all([cluster.epochEnds(epochs), cluster.retentionOf([topic, hidden]), cluster.defaultRetention()]);
  };
  await until(async () => (await ask())[0][0] === 3, 'the right to reach every broker');
  expect(await ask()).toEqual([[3, 'unknown'], new Map(), undefined]);

  await allow('describeConfigs', topic);
  const week = { retentionMs: 604_800_000, isStampedByBroker: false };
  const answers = await until(() => ask().then((all) => all[1].size > 0 && all[2] && all), 'the retention');
  expect(answers).toEqual([[3, 'unknown'], new Map([[topic, week]]), week]);
});

test.each(READERS)('the %s reader sends the SASL extensions with its token', async (choice) => {
  const [address] = servers.securedBootstrap('SASLPLAINTEXT').split(',');
  let sent = '';
  const relay = createServer((client) => {
    const broker = connect(Number(address.split(':')[1]), LOOPBACK);
    client.on('data', (bytes) => (sent += bytes.toString('latin1')));
    client.pipe(broker).pipe(client);
    for (const socket of [client, broker]) socket.on('error', () => [client, broker].forEach((each) => each.destroy()));
  });
  const port = await freePort();
  relay.listen(port, LOOPBACK).unref();
  const [topic, text] = [await rig.topic(), oauthTokenFor(SUPER_USER)];
  await rig.write(topic, ['one']);
  const sasl = { ...token(text), extensions: { logicalCluster: 'lkc-1', identityPoolId: 'pool-2' } };
  const reader = await rig.reader(choice, { brokers: [`${LOOPBACK}:${port}`], sasl });
  await (await rig.sink(reader, topic)).start(0).untilEnd(1);
  relay.close();
  const afterTokens = sent
    .split(text)
    .slice(1)
    .map((rest) => rest.split('\x01\x01')[0]);
  expect(new Set(afterTokens)).toEqual(new Set(['\x01logicalCluster=lkc-1\x01identityPoolId=pool-2']));
});

test('offsets and epochs follow a partition to a new leader while the old one is still up', async () => {
  const topic = await rig.topic();
  const [cluster, place] = [rig.cluster(), { topic, partition: 0 }];
  const isAt = async (end: number) => (await cluster.offsets([place], 'latest'))[0] === end;
  await rig.write(topic, numbered(0, 5));
  await until(() => isAt(5), 'the end');
  await rig.client.moveReplicas(topic, [0]);
  await rig.client.moveReplicas(topic, [1, 2]);
  await rig.write(topic, numbered(5, 8));
  await until(() => isAt(8), 'the end from the new leader', 20_000);

  for (const choice of READERS) {
    const epochs = new Map<number, number | undefined>();
    const reader = await rig.reader(choice);
    const ignore = () => undefined;
    const onBatch = (batch: RecordBatch) => epochs.set(batch.nextOffset, batch.leaderEpoch);
    reader
      .open({ ...place, topicId: undefined }, { onBatch, onEnd: ignore, onInterrupted: ignore, onStop: ignore })
      .start(0);
    const leaderEpoch = await until(() => epochs.get(8), 'the epoch of the last record');
    expect(
      await cluster.epochEnds([
        { ...place, leaderEpoch: 0 },
        { ...place, leaderEpoch },
      ]),
    ).toEqual([5, 8]);
  }
});

test("the reader that auto picks works with the demo's mock broker", async () => {
  const broker = await EmbeddedBroker.start(() => undefined);
  const producer = await TestProducer.connect(broker.kafka.brokers[0], { 'allow.auto.create.topics': true });
  const reader = await openReader('auto', broker.kafka, 'demo', () => undefined);
  try {
    const sink = new RecordingSink(reader, { topic: 'mock', topicId: undefined, partition: 1 }).start(0);
    for (const value of numbered(0, 4)) {
      producer.send('mock', 1, Buffer.from(value), undefined, Date.now());
      await producer.flush();
    }
    await sink.untilEnd(4);
    expect(sink.values).toEqual(numbered(0, 4));
    expect(reader).toBeInstanceOf(BatchReader);
  } finally {
    await Promise.all([reader.close(), producer.close()]);
    await broker.stop();
  }
});

// Last, since it leaves a broker down.
test('both readers deliver every record once across the loss of a leader', async () => {
  const topic = await rig.topic(3);
  const partitions = [0, 1, 2];
  const sinks: RecordingSink[] = [];
  for (const choice of READERS) {
    const reader = await rig.reader(choice);
    for (const partition of partitions) sinks.push((await rig.sink(reader, topic, partition)).start(0));
  }
  let end = 0;
  const writeRound = async () => {
    const values = numbered(end, (end += 50));
    await Promise.all(partitions.map((partition) => rig.write(topic, values, partition)));
  };
  await writeRound();
  await Promise.all(sinks.map((sink) => sink.untilEnd(end)));

  // Each admin client is told of a random broker as the controller, so some of these will lose theirs.
  const clusters = Array.from({ length: 5 }, () => rig.cluster());
  const describeByAll = async () => {
    for (const cluster of clusters)
      await until(() => cluster.describeTopics([topic]).catch(() => undefined), 'an answer', 60_000);
  };
  await describeByAll();

  const [description] = await call<{ partitions: { leader: { id: number } | null }[] }[]>((done) =>
    rig.client.admin.describeTopics([topic], { timeout: 30_000 }, done),
  );
  await Promise.all([writeRound(), servers.stopBroker(description.partitions[0].leader!.id, 'SIGKILL')]);
  await writeRound();
  await Promise.all(sinks.map((sink) => sink.untilEnd(end)));
  for (const sink of sinks) expect([sink.values, sink.stops]).toEqual([numbered(0, end), []]);
  await describeByAll();
  expect(sinks[0].interruptions).toBeGreaterThan(0);
  expect(sinks.slice(0, 3).map(({ records }) => records)).toEqual(sinks.slice(3).map(({ records }) => records));
});
