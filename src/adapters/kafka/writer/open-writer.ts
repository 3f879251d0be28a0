import { Fault, messageOf } from '../../../core/fault';
import type { ShardWriter } from '../../../ports/writer';
import type { ClientChoice } from '../../../settings/settings';
import { systemClock } from '../../system-clock';
import { probeAny } from '../connection/broker-links';
import { METADATA, SocketLink } from '../connection/socket-link';
import { BatchWriter } from './batch/batch-writer';
import { ADD_PARTITIONS, END_TRANSACTION, FIND_COORDINATOR, INIT_PRODUCER_ID, PRODUCE } from './batch/protocol';
import { LibrdkafkaWriter, type WriterOptions } from './librdkafka-writer';

/** The librdkafka properties that change how a producer connects or writes, which the batch writer would ignore. */
const WRITING_PROPERTY =
  /^((enable\.)?(ssl|sasl)\.|compression\.|batch\.|message\.max\.bytes$|broker\.address\.family$|plugin\.)/;
const APIS = [METADATA, FIND_COORDINATOR, INIT_PRODUCER_ID, ADD_PARTITIONS, PRODUCE, END_TRANSACTION];

/** Opens the writers of a process. One that is opened with librdkafka during an outage stays with it. */
export class Writers {
  /** Why the batch writer can't serve, worded to follow "cannot be used:". */
  private obstacle: Promise<string | undefined> | undefined = undefined;

  constructor(
    private readonly choice: ClientChoice,
    private readonly options: Omit<WriterOptions, 'transactionalId'>,
  ) {}

  /** There is no transactional id under `at_least_once`, which only librdkafka serves. Rejects with a `Fault`. */
  async open(transactionalId: string | undefined): Promise<ShardWriter> {
    const { kafka, clientId } = this.options;
    const useLibrdkafka = (): Promise<ShardWriter> => LibrdkafkaWriter.open({ ...this.options, transactionalId });
    if (this.choice === 'librdkafka' || transactionalId === undefined) return useLibrdkafka();
    const obstacle = await (this.obstacle ??= this.findObstacle());
    if (obstacle === undefined) {
      const named = { ...kafka, properties: { 'client.id': clientId, ...kafka.properties } };
      return BatchWriter.open({
        kafka,
        transactionalId,
        dial: (address) => new SocketLink(address, named),
        clock: systemClock,
      });
    }
    if (this.choice === 'auto') return useLibrdkafka();
    this.obstacle = undefined;
    throw new Fault(
      'output_refused',
      `The batch writer cannot be used: ${obstacle}. Set WRITER=auto or WRITER=librdkafka.`,
    );
  }

  private async findObstacle(): Promise<string | undefined> {
    const { kafka, log } = this.options;
    try {
      const properties = Object.keys(kafka.properties).filter((name) => WRITING_PROPERTY.test(name));
      if (properties.length > 0) throw new Error(`only librdkafka honours ${properties.join(', ')}`);
      await probeAny(kafka, APIS);
      return undefined;
    } catch (error) {
      const obstacle = messageOf(error).replace(/\.$/, '');
      const message = `The batch writer cannot be used: ${obstacle}. Writing with librdkafka, which is slower.`;
      if (this.choice === 'auto') log({ level: 'warn', source: 'commit', message, error });
      // An outage must not decide for good.
      if (error instanceof Fault) this.obstacle = undefined;
      return obstacle;
    }
  }
}
