import { setTimeout as sleep } from 'node:timers/promises';
import type { LibrdKafkaError } from '@confluentinc/kafka-javascript';
import { type Comparison, compareRows, expectedRows, type Row, watermarkMs } from '../../test/support/expected-rows';
import { call, type TestProducer } from '../../test/support/kafka-client';
import type { Rig } from '../../test/support/rig';
import type { SourceTopic } from '../../test/support/source-topic';

const TICK_MS = 50;
const EXPIRES_MS = 100;
export const FINE_WINDOW_MS = 200;
const COARSE_WINDOW_MS = 5000;
/** Long enough for snapshots. */
const LONG_WINDOW_MS = 60_000;
const CATCH_UP_MS = 180_000;

export interface Verdict extends Comparison {
  readonly records: number;
  readonly storedTwice: number;
  readonly expected: number;
}

/**
 * Records that can never be late, however long their producer is held up, so that every difference in the rows is the
 * worker's fault. Steady topics are in time order within each partition, and their idle_timeout outlasts the run.
 * The bursts topic does go quiet, but each of its windows arrives whole, as one transaction in one partition.
 */
export class Load {
  private timer: NodeJS.Timeout | undefined;
  private bursting: Promise<void> = Promise.resolve();

  private constructor(
    private readonly rig: Rig,
    readonly steady: readonly SourceTopic[],
    private readonly bursts: SourceTopic,
  ) {}

  static async start(rig: Rig, random: () => number): Promise<Load> {
    const load = new Load(rig, await rig.topicPerShard(), await rig.topic('bursts', { partitions: 1 }));
    const producer = await rig.newProducer({ 'transactional.id': `${rig.prefix}-bursts` });
    load.timer = setInterval(() => load.tick(), TICK_MS);
    rig.defer(() => load.stop());
    load.bursting = load.sendBursts(producer, random);
    // `stop` reports it.
    load.bursting.catch(() => undefined);
    return load;
  }

  /** The worker's config file. */
  get config(): string {
    const steady = {
      topic_regex: `${this.rig.prefix}-in-t\\d+$`,
      idle_timeout: '1d',
      window_expires: `${EXPIRES_MS}ms`,
    };
    const rules = [
      { ...steady, window_size: `${FINE_WINDOW_MS}ms` },
      { ...steady, window_size: `${COARSE_WINDOW_MS}ms`, topic_rename_format: '{source_topic_name}-coarse' },
      {
        ...steady,
        window_size: `${LONG_WINDOW_MS}ms`,
        snapshot_interval: 2,
        topic_rename_format: '{source_topic_name}-long',
      },
      { topic_regex: `${this.bursts.name}$`, idle_timeout: '500ms', window_expires: `${EXPIRES_MS}ms` },
    ];
    return JSON.stringify({ rules });
  }

  async stop(): Promise<void> {
    if (!this.timer) return;
    clearInterval(this.timer);
    this.timer = undefined;
    await this.bursting;
    await this.rig.producer.flush();
  }

  /** Gives the workers time to catch up, stops them, and compares all that they wrote with the batch calculation. */
  async judge(): Promise<Verdict> {
    // Through a broker's failure, even an idempotent producer has been seen to store a batch twice.
    let storedTwice = 0;
    for (const source of this.steady) storedTwice += source.adoptStored(await this.rig.kafka.messages(source.name));
    if (storedTwice < 0)
      throw new Error(`Kafka lost ${-storedTwice} of the load's records, so the run proves nothing.`);
    const outputs: [string, Row[]][] = [[this.bursts.output, expectedRows(this.bursts.samples)]];
    for (const { name, output, samples, partitionCount } of this.steady) {
      const closedThroughMs = watermarkMs(samples, partitionCount) - EXPIRES_MS;
      outputs.push([output, expectedRows(samples, { sizeMs: FINE_WINDOW_MS, closedThroughMs })]);
      outputs.push([`${name}-coarse`, expectedRows(samples, { sizeMs: COARSE_WINDOW_MS, closedThroughMs })]);
      outputs.push([`${name}-long`, expectedRows(samples, { sizeMs: LONG_WINDOW_MS, closedThroughMs })]);
    }
    const compare = async (): Promise<Comparison[]> => {
      const comparisons = [];
      for (const [output, expected] of outputs) comparisons.push(compareRows(await this.rig.rows(output), expected));
      return comparisons;
    };
    const deadlineMs = Date.now() + CATCH_UP_MS;
    while (Date.now() < deadlineMs && (await compare()).some(({ missing }) => missing.length > 0)) await sleep(1000);
    await this.rig.finish();
    const comparisons = await compare();
    return {
      records: [this.bursts, ...this.steady].reduce((sum, { samples }) => sum + samples.length, 0),
      storedTwice,
      expected: outputs.reduce((sum, [, rows]) => sum + rows.length, 0),
      missing: comparisons.flatMap(({ missing }) => missing),
      repeated: comparisons.flatMap(({ repeated }) => repeated),
      wrong: comparisons.flatMap(({ wrong }) => wrong),
    };
  }

  private tick(): void {
    const seconds = (Date.now() - this.rig.originMs) / 1000;
    for (const source of this.steady) {
      for (let partition = 0; partition < source.partitionCount; partition++) source.send(seconds, partition);
    }
  }

  private async sendBursts(producer: TestProducer, random: () => number): Promise<void> {
    for (let second = 0; this.timer; second++) {
      const countBefore = this.bursts.samples.length;
      await producer.begin();
      this.bursts.sendSpan(second, second + 1, { producer });
      const isCommitted = random() < 0.8 && (await settle(producer, 'commit'));
      if (!isCommitted) {
        await producer.flush().catch(() => undefined);
        await settle(producer, 'abort');
        this.bursts.samples.length = countBefore;
      }
      await sleep(2000 * random());
    }
  }
}

/** Whether it worked. False means that the transaction has to be aborted. */
async function settle(producer: TestProducer, outcome: 'commit' | 'abort'): Promise<boolean> {
  for (;;) {
    try {
      await call((done) => producer.client[`${outcome}Transaction`](-1, done));
      return true;
    } catch (error) {
      const { isRetriable, isTxnRequiresAbort, message } = error as LibrdKafkaError;
      if (isTxnRequiresAbort && outcome === 'commit') return false;
      if (!isRetriable) throw new Error(`The load's own producer failed, so the run proves nothing: ${message}`);
    }
  }
}
