import type { Clock } from '../ports/clock';
import type { Cluster } from '../ports/cluster';
import type { Log } from '../ports/observer';
import type { Reader } from '../ports/reader';

/** The ports that a command needs in order to read from Kafka. */
export interface KafkaAccess {
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly reader: Reader;
  readonly log: Log;
}
