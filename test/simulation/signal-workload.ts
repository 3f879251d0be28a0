import { Type } from 'avsc';
import type { FieldSettings } from '../../src/core/signals/signal-settings';
import type { Rule } from '../../src/plan/rule';
import { framed } from '../support/batches';
import type { Dice } from './dice';
import { Source } from './source';
import { ruleWith, type World } from './world';

export const MODES = ['idle', 'run', 'fault'];
export const NO_DATA = -9999;
export const MAX_LATENESS_MS = 60_000;
const SCHEMA_ID = 3;
const SCHEMA = {
  type: 'record',
  name: 'Meter',
  fields: [
    { name: 'at', type: { type: 'long', logicalType: 'timestamp-millis' } },
    { name: 'sensor', type: 'string' },
    { name: 'quality', type: ['null', 'string'] },
    { name: 'kwh', type: ['null', 'double'] },
    { name: 'wind', type: 'double' },
    { name: 'mode', type: ['null', { type: 'enum', name: 'Mode', symbols: MODES }] },
    { name: 'on', type: 'boolean' },
    { name: 'x', type: 'int' },
    { name: 'levels', type: { type: 'array', items: 'double' } },
  ],
} as const;
const TYPE = Type.forSchema(JSON.parse(JSON.stringify(SCHEMA)));

export interface Metering {
  readonly at: number;
  readonly sensor: string;
  readonly quality: string | null;
  readonly kwh: number | null;
  readonly wind: number;
  readonly mode: string | null;
  readonly on: boolean;
  readonly x: number;
  readonly levels: number[];
}

export interface Metered extends Metering {
  readonly timeMs: number;
  readonly partition: number;
  /** Equal for the samples of one message. */
  readonly message: number;
}

export function signalRule(dice: Dice, index: number, groupBy: readonly string[], closesByGroup: boolean): Rule {
  const windowSizeMs = dice.pick([500, 1000, 2000, 6000]);
  const fields: FieldSettings[] = [
    {
      ...{ match: ['kwh'], kind: 'counter', operations: ['increase', 'rate', 'resets', 'last'] },
      ...{ wrapsAt: dice.pick([undefined, 100]), maxGapMs: dice.pick([undefined, 700]) },
    },
    { match: ['wind'], kind: 'angle', range: [-180, 180], operations: ['mean', 'stdev', 'first', 'last', 'count'] },
    { match: ['mode'], kind: 'state', operations: ['share', 'changes', 'last', 'mode', 'coverage', 'count'] },
    { match: ['x'], kind: 'gauge', missingValues: [String(NO_DATA)], scale: 0.5, offset: 3, rename: 'level' },
  ];
  return ruleWith({
    name: `rules[${index}]`,
    topicRenameFormat: `{source_topic_name}-out${index}`,
    windowSizeMs,
    windowStepMs: windowSizeMs / dice.pick([1, 1, 1, 2, 4]),
    snapshotIntervalMs: dice.pick([300, 1000, 4000]),
    groupBy,
    operations: [dice.pick(['mean', 'median']), 'count', 'twmean', 'integral', 'coverage', 'changes', 'delta'],
    calendar: { offsetMs: dice.pick([undefined, 300]), includesEnd: dice.pick([undefined, true]) },
    signals: {
      fields,
      readsBooleans: true,
      where: dice.pick([undefined, [{ field: 'quality', test: { not: { values: ['BAD'] } } }]]),
      maxGapMs: dice.pick([400, 2500, 8000]),
      emptyWindows: dice.pick([undefined, 'fill', 'fill_live']),
      maxLatenessMs: closesByGroup ? MAX_LATENESS_MS : undefined,
    },
  });
}

/** Meters with every kind of signal. Where groups close by their own time, some upload late, and repeat old readings. */
export class SignalWorkload {
  readonly source: Source;
  readonly sent: Metered[] = [];
  readonly mayHaveLateRecords = false;
  private readonly unsent: Omit<Metered, 'message'>[] = [];
  private messageCount = 0;
  private readonly totals = new Map<string, number>();
  private readonly offline = new Map<string, { untilMs: number; readonly timesMs: number[] }>();

  constructor(
    private readonly world: World,
    topic: string,
    /** Whether each meter keeps to one partition. */
    private readonly isKeyed: boolean,
    private readonly hasGateways: boolean,
    private readonly repeatsOld: boolean,
    /** Whether a message holds several readings, whose times are then in the field `at`. */
    private readonly isBatched: boolean,
  ) {
    this.source = new Source(world, topic, world.dice.between(1, 3));
    world.sourceRegistry.add(`${topic}-value`, JSON.stringify(SCHEMA), SCHEMA_ID);
  }

  addPartition(): void {
    throw new Error('A meter must stay in its partition.');
  }

  writeBacklog(fromMs: number, toMs: number): void {
    const { dice } = this.world;
    for (let timeMs = fromMs; timeMs < toMs; timeMs += dice.chance(0.01) ? 5000 : dice.between(0, 200)) {
      for (let left = this.readingCount(); left > 0; left--) this.send(this.someSensor(), timeMs);
      this.flush();
    }
  }

  produceUntil(endMs: number): void {
    const { time, kafka, dice } = this.world;
    const waiting: [string, number][] = [];
    const read = (sensor: string, nowMs: number) => {
      if (this.hasGateways && !this.offline.has(sensor) && dice.chance(0.04))
        this.offline.set(sensor, { untilMs: Math.min(endMs, nowMs + dice.between(2000, 9000)), timesMs: [] });
      const timeMs = nowMs - (this.repeatsOld && dice.chance(0.05) ? dice.between(1000, 8000) : 0);
      if (nowMs < endMs && !this.offline.get(sensor)?.timesMs.push(timeMs)) waiting.push([sensor, timeMs]);
    };
    const produce = () => {
      const nowMs = time.nowMs();
      for (let left = this.readingCount(); left > 0; left--) read(this.someSensor(), nowMs);
      for (const [name, { untilMs, timesMs }] of this.offline) {
        if (untilMs > nowMs) continue;
        waiting.push(...timesMs.map((each): [string, number] => [name, each]));
        this.offline.delete(name);
      }
      if (nowMs >= kafka.downUntilMs + 500) for (const [name, atMs] of waiting.splice(0)) this.send(name, atMs);
      this.flush();
      const pauseMs = waiting.length === 0 && dice.chance(0.01) ? 6000 : dice.between(0, 200);
      if (nowMs < endMs || waiting.length > 0) time.after(Math.min(pauseMs, Math.max(100, endMs - nowMs)), produce);
    };
    produce();
  }

  private readingCount(): number {
    return this.isBatched ? this.world.dice.between(1, 4) : 1;
  }

  private someSensor(): string {
    return this.world.dice.pick(['s0', 's0', 's0', 's1', 's1', 's1', 's2', 's3']);
  }

  private send(sensor: string, atMs: number): void {
    const { dice } = this.world;
    const partitionCount = this.source.logs.length;
    const partition = this.isKeyed ? Number(sensor[1]) % partitionCount : dice.between(0, partitionCount - 1);
    // Coarse times meet each other, and the ends of windows.
    const timeMs = 50 * Math.floor((atMs - dice.between(0, 150)) / 50);
    const kwh = ((this.totals.get(sensor) ?? 0) + dice.between(0, 40) / 4) % 100;
    this.totals.set(sensor, kwh);
    const metering: Metering = {
      at: timeMs,
      sensor,
      quality: dice.pick(['GOOD', 'GOOD', 'GOOD', 'FAIR', 'BAD', null]),
      kwh: dice.chance(0.1) ? null : kwh,
      wind: (360 + dice.between(-60, 60)) % 360,
      mode: dice.pick([...MODES, 'run', null]),
      on: dice.chance(0.7),
      x: dice.chance(0.1) ? NO_DATA : dice.between(-3, 3),
      levels: Array.from({ length: dice.between(0, 2) }, () => dice.between(1, 9)),
    };
    this.unsent.push({ ...metering, timeMs, partition });
  }

  private flush(): void {
    const { dice } = this.world;
    while (this.unsent.length > 0) {
      const { partition, sensor } = this.unsent[0];
      const readings = this.unsent.filter((one, index) => (this.isBatched ? one.partition === partition : index === 0));
      for (const reading of readings) this.unsent.splice(this.unsent.indexOf(reading), 1);
      const message = this.messageCount++;
      this.sent.push(...readings.map((reading) => ({ ...reading, message })));
      const meterings = readings.map(({ timeMs: _, partition: __, ...metering }) => metering);
      const lines = meterings.map((metering) => JSON.stringify(metering));
      const json = Buffer.from(dice.chance(0.5) ? lines.join('\n') : `[${lines.join()}]`);
      const value = readings.length > 1 || dice.chance(0.2) ? json : framed(SCHEMA_ID, TYPE.toBuffer(meterings[0]));
      const timestampMs = Math.max(...readings.map(({ timeMs }) => timeMs));
      this.source.logs[partition].push({ record: { key: Buffer.from(sensor), value, timestampMs } });
    }
  }
}
