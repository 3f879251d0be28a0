import type { Aggregation } from '../../core/aggregation/aggregation';
import type { Fault } from '../../core/fault';
import { expiringRows } from '../../core/notices/expiring-rows';
import { LaggardWatch } from '../../core/notices/held-back';
import { unmuted, type Finding } from '../../core/notices/notice';
import { seriesFindings } from '../../core/notices/series-checks';
import { sampleOperationsIn } from '../../core/signals/signal';
import { closesByGroup, closingDelayMsOf } from '../../core/signals/signal-settings';
import { RecordChecks } from '../../core/notices/record-checks';
import { reliesOnKeys, spreadGroup } from '../../core/notices/spread-groups';
import type { OutputSpec } from '../../core/output-spec';
import { roughDurationText } from '../../core/time/duration';
import type { OutputFields } from '../../formats/fields/output-fields';
import { nearMisses, type NameFit } from '../../plan/notices/field-names';
import { unreadNumbers } from '../../plan/notices/unread-numbers';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { StatusNote } from '../../storage/status/note';
import type { OutputChannel } from '../task/output/output-channel';
import type { Task } from '../task/task';
import type { Retentions } from './retentions';

/** Old rows count for this long after younger ones have followed them. */
const ROW_AGE_LIFE_MS = 600_000;
const SHORTEST_GROUP_MEMORY_MS = 120_000;

/** What one look at a task shares with each of its outputs. */
export interface Look {
  readonly outputs: readonly OutputSpec[];
  readonly nowMs: number;
  readonly nameFits: readonly NameFit[];
  /** The latest notes of the topic's other tasks. Absent unless the topic is split. */
  readonly peers: readonly StatusNote[] | undefined;
  /** The last checkpoint, if nothing lies beyond it. */
  readonly caughtUp: Checkpoint | undefined;
  readonly retentions: Retentions;
  readonly isBackfill: boolean;
  /** Why that output, which should take snapshots, can't. */
  readonly snapshotProblemOf: (spec: OutputSpec) => Fault | undefined;
}

/** The checks of one output, for the length of one task. */
export class OutputChecks {
  readonly spec: OutputSpec;
  private readonly aggregation: Aggregation;
  private readonly channel: OutputChannel;
  private readonly records: RecordChecks;
  private readonly laggards: LaggardWatch;
  private unread: { readonly fields: OutputFields; readonly finding: Finding | undefined } | undefined = undefined;
  private oldestRow: { readonly ageMs: number; readonly writtenAtMs: number } | undefined = undefined;
  private expiring: Finding | undefined = undefined;
  private spread = { rowCount: 0, atMs: -Infinity };
  private keysAgedAtMs: number | undefined = undefined;

  constructor(
    private readonly task: Task,
    private readonly index: number,
  ) {
    this.aggregation = task.processor.aggregations[index];
    this.channel = task.processor.channels[index];
    this.spec = this.channel.spec;
    this.records = new RecordChecks(this.spec);
    this.laggards = new LaggardWatch(this.spec);
  }

  get rowKeys(): string[] {
    return this.channel.keySample?.keys ?? [];
  }

  check(look: Look): Finding[] {
    const { spec, task, aggregation } = this;
    const { nowMs } = look;
    const { decoder } = task.processor;
    const fields = decoder.fieldsOf(this.index);
    if (fields !== this.unread?.fields) this.unread = { fields, finding: unreadNumbers(spec, fields) };
    // A reload may have moved the output's rule in the file, without a restart.
    const planned = look.outputs.find(({ outputTopic }) => outputTopic === spec.outputTopic);
    const findings = [...nearMisses(planned ?? spec, look.nameFits), this.unread.finding];
    findings.push(...this.records.ofRecords(aggregation.evidence, decoder.timeFailuresOf(spec), nowMs));
    const problem = look.snapshotProblemOf(spec);
    if (problem) findings.push(noSnapshots(spec, problem));
    // The rest is about rows.
    if (fields.hasStatistics) {
      const positionOf = (id: number): number => task.partitions.find((each) => each.id === id)?.position ?? 0;
      findings.push(
        ...this.records.ofRows(
          aggregation.evidence,
          nowMs,
          spec.signals && sampleOperationsIn(fields.measured, spec.operations),
        ),
        ...seriesFindings(spec, aggregation.evidence),
        look.isBackfill ? undefined : this.laggards.check(aggregation.laggard(nowMs), positionOf, nowMs),
        this.checkGroups(look),
        this.checkRetention(look),
      );
    }
    return unmuted(findings, spec.mutedNotices);
  }

  private checkGroups({ nowMs, peers }: Look): Finding | undefined {
    const { spec } = this;
    if (!closesByGroup(spec) && (!peers || !reliesOnKeys(spec))) return undefined;
    const memoryMs = Math.max(SHORTEST_GROUP_MEMORY_MS, 2 * spec.windowSizeMs);
    if (nowMs - (this.keysAgedAtMs ??= nowMs) > memoryMs) {
      this.keysAgedAtMs = nowMs;
      this.channel.keySample?.age();
    }
    const { spreadGroup: example, spreadRowCount: rowCount } = this.aggregation.evidence;
    if (rowCount > this.spread.rowCount) this.spread = { rowCount, atMs: nowMs };
    if (example && nowMs - this.spread.atMs <= memoryMs) {
      return spreadGroup(spec, example.group.id, `partitions ${example.partitions.join(' and ')}`);
    }
    const { rowKeys } = this;
    for (const { rowKeys: sample } of peers ?? []) {
      const theirs = sample?.outputs.find((output) => output.topic === spec.outputTopic)?.keys;
      const shared = theirs && rowKeys.find((key) => theirs.includes(key));
      if (!sample || !shared) continue;
      const own = this.task.partitions.map((partition) => partition.id);
      return spreadGroup(spec, shared, `${partitionsText(own)} and in ${partitionsText(sample.partitions)}`);
    }
    return undefined;
  }

  private checkRetention({ nowMs, retentions, isBackfill, caughtUp }: Look): Finding | undefined {
    const { spec, channel } = this;
    const ageMs = nowMs - channel.oldestRowStampMs;
    channel.oldestRowStampMs = Infinity;
    const known = this.oldestRow;
    if (Number.isFinite(ageMs) && (!known || ageMs >= known.ageMs || nowMs - known.writtenAtMs > ROW_AGE_LIFE_MS)) {
      this.oldestRow = { ageMs, writtenAtMs: nowMs };
    }
    if (!this.oldestRow) return undefined;
    const source = isBackfill ? undefined : retentions.of(spec.sourceTopic, false, nowMs);
    const output = retentions.of(spec.outputTopic, this.expiring !== undefined, nowMs);
    const timesMs = caughtUp?.partitions.map((entry) => entry.outputs.at(this.index)?.timeMs ?? -Infinity);
    const backlog = source && {
      sourceRetentionMs: source.retentionMs,
      newestAgeMs: timesMs ? this.oldestRow.writtenAtMs - Math.max(...timesMs) : 0,
      recent: this.aggregation.evidence.lastTimed,
    };
    return (this.expiring = output && expiringRows(spec, output, this.oldestRow.ageMs, backlog));
  }
}

function noSnapshots(spec: OutputSpec, problem: Fault): Finding {
  const { sourceTopic, outputTopic, windowSizeMs } = spec;
  const message =
    `The open windows of ${outputTopic} are not being saved, so a restart reads them again, and ${sourceTopic} must keep ` +
    `${roughDurationText(windowSizeMs + closingDelayMsOf(spec))} plus the longest outage. ${problem.message}`;
  return { code: 'no_snapshots', subject: outputTopic, message };
}

function partitionsText(ids: readonly number[]): string {
  return ids.length === 1 ? `partition ${ids[0]}` : `partitions ${ids[0]} to ${ids.at(-1)}`;
}
