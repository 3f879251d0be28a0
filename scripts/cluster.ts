import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { EmbeddedRegistry } from '../src/example/embedded-registry';
import { KafkaServers } from '../test/support/kafka-cluster';
import { KAFKA_VERSION } from '../test/support/kafka-jars';
import { runScript, UsageError, wholeNumber } from '../test/support/script';
import { isPortFree } from '../test/support/processes';

const USAGE = `Usage: npm run cluster -- [--port 9092] [--registry-port 8081] [--internal-registry-port 28081]

Runs Apache Kafka and two schema registries on 127.0.0.1 until Ctrl-C. Their data is thrown away.`;

async function choosePorts(): Promise<number[]> {
  const { values } = parseArgs({
    options: {
      port: { type: 'string', default: '9092' },
      'registry-port': { type: 'string', default: '8081' },
      'internal-registry-port': { type: 'string', default: '28081' },
    },
  });
  const flags = ['port', 'registry-port', 'internal-registry-port'] as const;
  const ports = flags.map((flag) => wholeNumber(flag, values[flag], 1, 65_535));
  if (new Set(ports).size < ports.length) throw new UsageError('The three ports must differ.');
  for (const [index, port] of ports.entries()) {
    if (await isPortFree(port)) continue;
    throw new Error(
      `Port ${port} is taken. Stop what listens there, or run: npm run cluster -- --${flags[index]} PORT`,
    );
  }
  return ports;
}

runScript(
  USAGE,
  async (defer) => {
    const [port, registryPort, internalRegistryPort] = await choosePorts();
    const source = await EmbeddedRegistry.start({ port: registryPort });
    const internal = await EmbeddedRegistry.start({ port: internalRegistryPort });
    console.log(`Starting Apache Kafka ${KAFKA_VERSION}…`);
    // Unlike the tests' brokers, this one keeps Kafka's own least session timeout.
    const kafka = await KafkaServers.start({ port, properties: { 'group.min.session.timeout.ms': '6000' } });
    defer(() => kafka.stop());
    console.log(`Ready. Ctrl-C stops it and throws the data away.

  export KAFKA_BROKER_URL=kafka://${kafka.bootstrap}
  export SCHEMA_REGISTRY_URL=${source.url}
  export INTERNAL_SCHEMA_REGISTRY_URL=${internal.url}
`);
    while (kafka.isUp(0)) await sleep(500);
    throw new Error(`Kafka stopped by itself:\n${kafka.logOf(0).slice(-3000)}`);
  },
  0,
);
