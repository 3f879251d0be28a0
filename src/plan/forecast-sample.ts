import { type Columns, DECODED, type MeasuredField, UNDECODABLE } from '../core/columns';
import { FieldLayout } from '../core/windows/field-layout';
import type { OutputSpec, TimeField } from '../core/output-spec';
import type { RecordBatch } from '../core/record-batch';
import { liveFates } from '../formats/input/record-fates';
import { unknownIdOf } from '../formats/input/sample-decoder';
import { type DecodeNeed, TopicDecoder } from '../formats/input/topic-decoder';
import type { SchemaId } from '../formats/registered-schema';
import type { OutputSample } from './forecast';

/** What one output's samples have held. */
interface SampleCounts {
  samples: number;
  untimed: number;
  passed: number | undefined;
  readonly elementsBySlot: number[];
  readonly groupIds: Set<string>;
}

/** Decodes sampled messages as a worker would, and keeps count of what they hold. */
export class SampleTally {
  readonly decoder: TopicDecoder;
  readonly timeFields: readonly TimeField[];
  decodedCount = 0;
  undecodableCount = 0;
  firstProblem: string | undefined;
  /** Ids that the registry doesn't know, with the offset below which their records are given up. */
  private readonly unknownIds = new Map<SchemaId, number>();
  private readonly counts: readonly SampleCounts[];

  constructor(
    topic: string,
    private readonly outputs: readonly OutputSpec[],
  ) {
    this.timeFields = outputs.flatMap((output) => output.timeField ?? []);
    this.decoder = new TopicDecoder(topic, outputs, this.timeFields);
    this.counts = outputs.map(() => ({
      samples: 0,
      untimed: 0,
      passed: undefined,
      elementsBySlot: [],
      groupIds: new Set(),
    }));
  }

  /** Takes a batch's first record, unless it gives what must be fetched before that. */
  add(record: RecordBatch): DecodeNeed | undefined {
    const need = this.decoder.decode(record, 0, 1, liveFates(this.unknownIds), 0);
    if (need) return need;
    const [status] = this.decoder.statuses;
    if (status === UNDECODABLE) {
      this.undecodableCount++;
      this.firstProblem ??= this.decoder.problemAt(record, 0);
    } else if (status === DECODED) {
      this.decodedCount++;
      this.outputs.forEach((_, index) => this.countSamples(index));
    }
    return undefined;
  }

  /** The registry lacks it, so the records that need it are undecodable. */
  giveUp(need: DecodeNeed): void {
    if (need.kind !== 'json_subject') this.unknownIds.set(unknownIdOf(need), Infinity);
  }

  /** Decodes a record again, without counting it. Absent if a fault kept it from being added. */
  columnsOf(record: RecordBatch, outputIndex: number): Columns | undefined {
    const need = this.decoder.decode(record, 0, 1, liveFates(this.unknownIds), 0);
    return need ? undefined : this.decoder.columnsOf(outputIndex);
  }

  sampleOf(outputIndex: number): OutputSample {
    const { decodedCount } = this;
    const { samples, untimed, passed, elementsBySlot, groupIds } = this.counts[outputIndex];
    const { measured } = this.decoder.fieldsOf(outputIndex);
    const valuesOf = (fields: readonly MeasuredField[]): number =>
      fields
        .map(({ shape, slot }) => (shape === 'scalar' || samples === 0 ? 1 : (elementsBySlot[slot] ?? 0) / samples))
        .reduce((sum, values) => sum + values, 0);
    const { stored, tracked } = new FieldLayout(measured, 'moments');
    const split = tracked.length > 0 && {
      sampleValues: valuesOf(measured.filter((_, index) => stored[index])),
      timelineValues: valuesOf(tracked.map(({ field }) => field)),
    };
    return {
      decodedCount,
      sampleCount: samples,
      valuesPerMessage: valuesOf(measured),
      groupCount: groupIds.size,
      untimedCount: untimed,
      timeProblem: this.decoder.timeFailuresOf(this.outputs[outputIndex]).problem?.text,
      passedCount: passed,
      ...split,
    };
  }

  private countSamples(outputIndex: number): void {
    const { count, statuses, arraySlots, arrayLengths, groups, timesMs, passes } = this.decoder.columnsOf(outputIndex);
    const { timeField } = this.outputs[outputIndex];
    const counts = this.counts[outputIndex];
    const times = timeField && timesMs[this.timeFields.indexOf(timeField)];
    const passing = passes?.[outputIndex];
    for (let row = 0; row < count; row++) {
      if (statuses[row] !== DECODED) continue;
      counts.samples++;
      for (let slot = 0; slot < arraySlots; slot++) {
        counts.elementsBySlot[slot] = (counts.elementsBySlot[slot] ?? 0) + arrayLengths[row * arraySlots + slot];
      }
      counts.groupIds.add(groups[outputIndex]?.[row].id ?? '');
      if (passing) counts.passed = (counts.passed ?? 0) + passing[row];
      if (times && Number.isNaN(times[row])) counts.untimed++;
    }
  }
}
