import { Aggregation, type TimeRange } from '../../core/aggregation/aggregation';
import { DECODED } from '../../core/columns';
import type { Evidence, ExampleRecord } from '../../core/aggregation/evidence';
import { ByteCounter } from '../../core/byte-counter';
import { timeHeldBack } from '../../core/notices/held-back';
import { unmuted, type Finding } from '../../core/notices/notice';
import { RecordChecks } from '../../core/notices/record-checks';
import { reliesOnKeys, spreadGroup } from '../../core/notices/spread-groups';
import type { OutputSpec } from '../../core/output-spec';
import { freshProgress } from '../../core/aggregation/progress';
import type { RecordBatch } from '../../core/record-batch';
import type { SampleTally } from '../forecast-sample';
import type { TopicPlan } from '../rule';
import { nearMisses, type NameFit } from './field-names';
import { seriesFindings } from '../../core/notices/series-checks';
import { sampleOperationsIn } from '../../core/signals/signal';
import { closesByGroup } from '../../core/signals/signal-settings';
import { SignalHints } from './signal-hints';
import { unreadNumbers } from './unread-numbers';

/** A partition whose last record is older than this, and `idle_timeout`, has ended and holds nothing back. */
const LIVE_WITHIN_MS = 60_000;

/** The sampled records of one partition, one to a batch, in offset order. */
export interface SampledPartition {
  readonly records: readonly RecordBatch[];
  readonly hasOlder: boolean;
  readonly hasNewer: boolean;
}

export interface SampleVerdict {
  readonly findings: readonly Finding[];
  /** The lowest and the highest time that the output gave a sampled record. */
  readonly oldestMs: number;
  readonly newestMs: number;
  readonly recent: ExampleRecord | undefined;
}

interface TimedPartition extends SampledPartition {
  /** The times that the output can use, in offset order. */
  readonly timesMs: readonly number[];
  readonly lastStampMs: number;
}

export interface Arrival {
  readonly record: RecordBatch;
  readonly atMs: number;
  /** In its partition. */
  readonly isLast: boolean;
}

/** Runs the worker's aggregation and checks over a topic's sample, which `tally` has decoded once already. */
export class SampleChecks {
  private readonly partitions: readonly SampledPartition[];
  private readonly arrivals: readonly Arrival[];

  constructor(
    private readonly plan: TopicPlan,
    partitions: readonly SampledPartition[],
    private readonly tally: SampleTally,
    private readonly nowMs: number,
  ) {
    this.partitions = partitions.filter(({ records }) => records.length > 0);
    this.arrivals = inOrderOfArrival(this.partitions);
  }

  check(outputIndex: number, nameFits: readonly NameFit[]): SampleVerdict {
    const { plan, nowMs } = this;
    const { decoder } = this.tally;
    const spec = plan.outputs[outputIndex];
    const fields = decoder.fieldsOf(outputIndex);
    const partitions = this.partitions.map((partition) => this.timed(partition, outputIndex));
    const checks = new RecordChecks(spec);
    const evidence = this.aggregate(outputIndex, undefined);
    const findings = [...nearMisses(spec, nameFits), unreadNumbers(spec, fields)];
    findings.push(...checks.ofRecords(evidence, decoder.timeFailuresOf(spec), nowMs));
    if (fields.hasStatistics) {
      findings.push(
        ...checks.ofRows(
          this.aggregate(outputIndex, wholeRangeOf(partitions, spec)),
          nowMs,
          sampleOperationsIn(fields.measured, spec.operations),
        ),
      );
      findings.push(...seriesFindings(spec, evidence), ...this.hints(outputIndex));
      findings.push(this.heldBack(partitions, spec));
      const spread =
        closesByGroup(spec) || (plan.maxConcurrency > 1 && reliesOnKeys(spec)) ? evidence.spreadGroup : undefined;
      findings.push(spread && spreadGroup(spec, spread.group.id, `partitions ${spread.partitions.join(' and ')}`));
    }
    const oldestMs = Math.min(...partitions.map(({ timesMs }) => Math.min(...timesMs)));
    const newestMs = Math.max(...partitions.map(({ timesMs }) => Math.max(...timesMs)));
    return { findings: unmuted(findings, spec.mutedNotices), oldestMs, newestMs, recent: evidence.lastTimed };
  }

  private hints(outputIndex: number): Finding[] {
    const hints = new SignalHints(
      this.plan.outputs[outputIndex],
      outputIndex,
      this.tally.decoder.fieldsOf(outputIndex),
    );
    for (const { record } of this.arrivals) {
      const columns = this.tally.columnsOf(record, outputIndex);
      if (columns) hints.add(columns);
    }
    return hints.findings();
  }

  private timed(partition: SampledPartition, outputIndex: number): TimedPartition {
    const spec = this.plan.outputs[outputIndex];
    const timeIndex = spec.timeField ? this.tally.timeFields.indexOf(spec.timeField) : -1;
    const timesMs = partition.records.flatMap((record) => {
      const columns = this.tally.columnsOf(record, outputIndex);
      // A record's time is that of its newest sample.
      let newestMs = -1;
      for (let row = 0; columns && row < columns.count; row++) {
        const timeMs = timeIndex < 0 ? record.timestampsMs[0] : columns.timesMs[timeIndex][row];
        if (columns.statuses[row] === DECODED && timeMs <= this.nowMs + spec.maxFutureSkewMs)
          newestMs = Math.max(newestMs, timeMs);
      }
      return newestMs >= 0 ? [newestMs] : [];
    });
    return { ...partition, timesMs, lastStampMs: partition.records.at(-1)?.timestampsMs[0] ?? NaN };
  }

  private aggregate(outputIndex: number, range: TimeRange | undefined): Evidence {
    const { tally, nowMs } = this;
    const spec = this.plan.outputs[outputIndex];
    const ignore = (): void => undefined;
    const aggregation = new Aggregation({
      // Only the fates of the records matter here. Too many groups have a warning of their own.
      spec: {
        ...spec,
        maxGroups: Infinity,
        maxPartitionDelayMs: undefined,
        signals: spec.signals && { ...spec.signals, emptyWindows: undefined },
      },
      outputIndex,
      timeFields: tally.timeFields,
      progress: new Map(this.partitions.map(({ records }) => [records[0].partition, freshProgress(0)])),
      range,
      counter: new ByteCounter(),
      onRow: ignore,
      onDrop: ignore,
      largeWindowBytes: Infinity,
      isFull: (): boolean => false,
    });
    const counters = tally.decoder.fieldsOf(outputIndex).measured.filter(({ signal }) => signal?.kind === 'counter');
    aggregation.setFields(counters, true);
    const lasts = this.arrivals.filter((arrival) => arrival.isLast);
    const quieten = (last: Arrival): void => aggregation.exhaust(last.record.partition, nowMs);
    for (const { record, atMs } of this.arrivals) {
      // A partition that has given its last record is quiet once `idle_timeout` has passed.
      while (lasts[0].atMs + spec.idleTimeoutMs < atMs) lasts.splice(0, 1).forEach(quieten);
      const columns = tally.columnsOf(record, outputIndex);
      if (columns) aggregation.consume(record, 0, columns, nowMs);
    }
    lasts.forEach(quieten);
    aggregation.release();
    return aggregation.evidence;
  }

  private heldBack(partitions: readonly TimedPartition[], spec: OutputSpec): Finding | undefined {
    const newestMs = Math.max(...partitions.map((partition) => partition.lastStampMs));
    if (this.nowMs - newestMs > LIVE_WITHIN_MS + spec.idleTimeoutMs) return undefined;
    const live = partitions
      .filter((each) => !each.hasNewer && each.timesMs.length > 1 && newestMs - each.lastStampMs <= spec.idleTimeoutMs)
      .map(({ records, timesMs }) => ({ partition: records[0].partition, timeMs: Math.max(...timesMs) }))
      .sort((a, b) => a.timeMs - b.timeMs);
    const behindMs = live.length > 1 ? live[live.length - 1].timeMs - live[0].timeMs : 0;
    return timeHeldBack(spec, { ...live[0], behindMs });
  }
}

/** The span of which the sample has all records. A window that it cuts would look smaller than it is. */
function wholeRangeOf(partitions: readonly TimedPartition[], { windowExpiresMs }: OutputSpec): TimeRange {
  const cutStarts = partitions.flatMap(({ hasOlder, timesMs }) => (hasOlder ? timesMs.slice(0, 1) : []));
  const cutEnds = partitions.flatMap(({ hasNewer, timesMs }) => (hasNewer ? timesMs.slice(-1) : []));
  const highestMs = Math.max(0, ...partitions.map(({ timesMs }) => Math.max(...timesMs)));
  return {
    fromMs: Math.max(0, ...cutStarts.map((timeMs) => timeMs + windowExpiresMs + 1)),
    toMs: Math.min(highestMs, ...cutEnds.map((timeMs) => timeMs - windowExpiresMs)),
  };
}

/** A record arrived no earlier than those before it in its partition, whatever its own timestamp. */
export function inOrderOfArrival(partitions: readonly SampledPartition[]): Arrival[] {
  return partitions
    .flatMap(({ records }) => {
      let atMs = -Infinity;
      return records.map((record, index) => {
        atMs = Math.max(atMs, record.timestampsMs[0]);
        return { record, atMs, isLast: index === records.length - 1 };
      });
    })
    .sort((a, b) => a.atMs - b.atMs);
}
