import type { Log } from '../../../../ports/observer';
import type { Reader } from '../../../../ports/reader';
import type { KafkaSettings } from '../../../../settings/settings';
import { probeAny } from '../../connection/broker-links';
import { loadZstd } from '../records/zstd';
import { BatchReader } from './batch-reader';
import { FETCH, METADATA, SocketLink } from '../../connection/socket-link';

/** The librdkafka properties that change how a consumer connects or fetches, which this reader would ignore. */
const READING_PROPERTY =
  /^((enable\.)?(ssl|sasl)\.|fetch\.|max\.partition\.fetch\.bytes$|client\.rack$|broker\.address\.family$|check\.crcs$|plugin\.)/;

/** Rejects with the reason, worded to follow "cannot be used:", if the settings or the broker rule this reader out. */
export async function openBatchReader(kafka: KafkaSettings, log: Log): Promise<Reader> {
  const properties = Object.keys(kafka.properties).filter((name) => READING_PROPERTY.test(name));
  if (properties.length > 0) throw new Error(`only librdkafka honours ${properties.join(', ')}`);
  const [address] = await Promise.all([probeAny(kafka, [FETCH, METADATA]), loadZstd()]);
  const bootstrap = [...new Set([address, ...kafka.brokers])];
  return new BatchReader(bootstrap, (each) => new SocketLink(each, kafka), log);
}
