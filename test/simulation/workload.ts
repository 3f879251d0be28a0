import type { DropReason } from '../../src/core/ledger';
import type { Rule } from '../../src/plan/rule';
import type { Dice } from './dice';
import { SCHEMA_TEXTS, Source, type Reading } from './source';
import { ruleWith, START_MS, type World } from './world';

const SKEW_MS = 3000;
/** Ordinary records are out of order by up to this, which is well within window_expires. */
const JITTER_MS = 200;
/** A schema that reaches the registry long after its records. */
const BELATED_SCHEMA_ID = 77;

export function randomRules(dice: Dice): Rule[] {
  const groupBy = dice.pick([[], [], ['sensor'], ['$key'], ['$partition']]);
  return Array.from({ length: dice.pick([1, 1, 2, 3]) }, (_, index) => randomRule(dice, index, groupBy));
}

export function randomRule(dice: Dice, index: number, groupBy: readonly string[]): Rule {
  const windowSizeMs = dice.pick([500, 1000, 2000, 6000]);
  return ruleWith({
    name: `rules[${index}]`,
    topicRenameFormat: `{source_topic_name}-out${index}`,
    deadLetterTopic: `dead${index}`,
    windowSizeMs,
    windowStepMs: windowSizeMs / dice.pick([1, 1, 1, 2, 4]),
    snapshotIntervalMs: dice.pick([300, 1000, 4000]),
    windowExpiresMs: dice.pick([1000, 1500]),
    maxFutureSkewMs: SKEW_MS,
    timeField: dice.chance(0.3) ? { name: 'stamp', unit: 'ms' } : undefined,
    groupBy,
    excludedFieldNames: ['stamp'],
    pooledFieldNames: dice.chance(0.3) ? ['channels'] : [],
    ...dice.pick<Partial<Rule>>([
      {},
      {},
      { quantileMethod: 'sketch' },
      { operations: ['count', 'sum', 'min', 'first', 'last'] },
    ]),
  });
}

/** Feeds one source topic with readings, and now and then with each kind of record that can't be used. */
export class Workload {
  readonly source: Source;
  private readonly dice: Dice;
  /** By partition, the chance that it gets a reading when its turn comes. Some get none, and some go quiet between theirs. */
  private readonly busyness: number[];
  private readonly upgradeAtMs: number;
  private readonly hasFastClock: boolean;
  private readonly firstPartitionCount: number;
  private readonly jsonShare: number;

  constructor(
    private readonly world: World,
    topic: string,
    private readonly rules: readonly Rule[],
    /** `clean` has only usable records. `punctual` has none whose fate depends on timing. */
    private readonly kind: 'clean' | 'punctual' | 'any' = 'any',
  ) {
    const dice = (this.dice = world.dice);
    this.firstPartitionCount = dice.between(1, 4);
    this.source = new Source(world, topic, this.firstPartitionCount);
    this.busyness = this.source.logs.map((_, partition) => (partition === 0 ? 1 : dice.pick([0, 0.05, 1, 1])));
    this.upgradeAtMs = START_MS + dice.between(-10_000, 30_000);
    this.hasFastClock = this.mayHaveLateRecords && dice.chance(0.3);
    this.jsonShare = dice.pick([0, 0, 0.3]);
  }

  /** Minutes old, and written one partition after another. */
  writeBacklog(fromMs: number, toMs: number): void {
    const { dice, world } = this;
    const isBelated = this.kind === 'any' && dice.chance(0.2);
    if (isBelated)
      world.time.after(dice.between(1000, 9000), () =>
        world.sourceRegistry.add(undefined, SCHEMA_TEXTS[0], BELATED_SCHEMA_ID),
      );
    this.busyness.forEach((busyness, partition) => {
      for (let timeMs = fromMs; timeMs < toMs; timeMs += dice.between(0, 400)) {
        if (isBelated && dice.chance(0.05)) {
          const mayDrop = ['undecodable', ...this.mayBeLate(partition)] as const;
          this.source.send(
            { ...this.reading(partition, timeMs), y: undefined },
            { partition, schemaId: BELATED_SCHEMA_ID, mayDrop },
          );
        } else if (dice.chance(busyness)) this.sendAny(partition, timeMs, false);
      }
    });
  }

  /** While Kafka is down the producer keeps its records, and sends them soon after it is back. */
  produceUntil(endMs: number): void {
    const { time, kafka } = this.world;
    const waiting: [number, number][] = [];
    const produce = () => {
      const partition = this.dice.between(0, this.busyness.length - 1);
      if (time.nowMs() < endMs && this.dice.chance(this.busyness[partition])) waiting.push([partition, time.nowMs()]);
      if (time.nowMs() >= kafka.downUntilMs + 500)
        for (const [to, timeMs] of waiting.splice(0)) this.sendAny(to, timeMs, true);
      // A pause of the whole topic lets it go quiet.
      const pauseMs = waiting.length === 0 && this.dice.chance(0.01) ? 6000 : this.dice.between(0, 250);
      if (time.nowMs() < endMs || waiting.length > 0) time.after(pauseMs, produce);
    };
    produce();
  }

  addPartition(): void {
    this.source.logs.push([]);
    this.busyness.push(1);
  }

  private reading(partition: number, stamp: number): Reading {
    const { dice } = this;
    return {
      stamp,
      // As under a partitioner, a key stays in one partition.
      sensor: `${dice.pick(['a', 'b'])}${this.rules[0].groupBy[0] === '$key' ? partition : ''}`,
      x: dice.chance(0.1) ? null : dice.between(-999, 999),
      channels: Array.from({ length: dice.between(0, 3) }, () => dice.between(1, 99)),
      ...(stamp >= this.upgradeAtMs && { y: dice.between(1, 99) }),
    };
  }

  /** A partition that has not been discovered holds nothing back, and an accepted fast clock moves time to the present. */
  private mayBeLate(partition: number): DropReason[] {
    return partition >= this.firstPartitionCount || this.hasFastClock ? ['late'] : [];
  }

  private sendAny(partition: number, timeMs: number, isLive: boolean): void {
    const { dice, source } = this;
    const luck = this.kind === 'clean' ? 1 : dice.next();
    const at = { partition, timestampMs: timeMs };
    if (dice.chance(0.03)) source.leaveGap(partition);
    if (luck < 0.02) source.sendBytes(null, { ...at, mustDrop: 'tombstone' });
    else if (luck < 0.04) source.sendBytes(Buffer.from('noise'), { ...at, mustDrop: 'undecodable' });
    else if (luck < 0.06) source.send(this.reading(partition, timeMs + 86_400_000), { partition, mustDrop: 'future' });
    else if (luck < 0.09 && this.mayHaveLateRecords) {
      source.send(this.reading(partition, timeMs - dice.between(1000, 8000)), { partition, mayDrop: ['late'] });
    } else if (luck < 0.13 && this.hasFastClock && isLive) {
      source.send(this.reading(partition, timeMs + SKEW_MS + dice.between(0, 900)), {
        partition,
        mayDrop: ['future', 'late'],
      });
    } else {
      const format = dice.chance(this.jsonShare) ? 'json' : 'avro';
      const reading = this.reading(
        partition,
        Math.max(timeMs - dice.between(0, JITTER_MS), source.expiredToMs[partition] ?? 0),
      );
      // Whether y counts in JSON depends on the subject of the moment.
      const isPlain = format === 'json' && this.kind === 'punctual';
      source.send(isPlain ? { ...reading, y: undefined } : reading, {
        ...at,
        format,
        mayDrop: this.mayBeLate(partition),
      });
    }
  }

  /** A record that is late for some of its hopping windows still counts in the rest, which no dead letter shows. */
  get mayHaveLateRecords(): boolean {
    return this.kind === 'any' && this.rules.every((rule) => rule.windowStepMs === rule.windowSizeMs);
  }
}
