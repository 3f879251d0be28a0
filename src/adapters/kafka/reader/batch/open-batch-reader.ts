import { Fault, messageOf } from '../../../../core/fault';
import type { Log } from '../../../../ports/observer';
import type { Reader } from '../../../../ports/reader';
import { retry } from '../../../../ports/retry';
import type { KafkaSettings } from '../../../../settings/settings';
import { systemClock } from '../../../system-clock';
import { firstToAnswer } from '../../connection/broker-links';
import { loadZstd } from '../records/zstd';
import { BatchReader } from './batch-reader';
import { FETCH, METADATA, SocketLink } from '../../connection/socket-link';

/** The librdkafka properties that change how a consumer connects or fetches, which this reader would ignore. */
const READING_PROPERTY =
  /^((enable\.)?(ssl|sasl)\.|fetch\.|max\.partition\.fetch\.bytes$|client\.rack$|broker\.address\.family$|check\.crcs$|plugin\.)/;

const PROBE_PAUSE_MS = 500;

/** Rejects with the reason, worded to follow "cannot be used:", if the settings or the broker rule this reader out. */
export async function openBatchReader(kafka: KafkaSettings, log: Log): Promise<Reader> {
  const properties = Object.keys(kafka.properties).filter((name) => READING_PROPERTY.test(name));
  if (properties.length > 0) throw new Error(`only librdkafka honours ${properties.join(', ')}`);
  const [address] = await Promise.all([probeAny(kafka), loadZstd()]);
  const bootstrap = [...new Set([address, ...kafka.brokers])];
  return new BatchReader(bootstrap, (each) => new SocketLink(each, kafka), log);
}

/** Gives the first broker that answers. A second try keeps one lost connection from ruling the reader out. */
async function probeAny(kafka: KafkaSettings): Promise<string> {
  const links = kafka.brokers.map((address) => new SocketLink(address, kafka));
  const { link, missing } = await retry(
    (_, failures) => (failures === 1 ? PROBE_PAUSE_MS : undefined),
    systemClock,
    () => firstToAnswer(links, [FETCH, METADATA]),
  ).catch((error) =>
    Promise.reject(new Fault('broker_unreachable', `it cannot connect to ${messageOf(error)}`, error)),
  );
  link.hangUp();
  if (missing.length === 0) return link.address;
  const names = missing.map(({ name, version }) => `${name} version ${version}`).join(' and ');
  throw new Error(`the broker lacks ${names}, which Kafka has from 3.1 on`);
}
