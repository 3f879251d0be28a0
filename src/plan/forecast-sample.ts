import { type Columns, DECODED, type MeasuredField, UNDECODABLE } from '../core/columns';
import { FieldLayout } from '../core/windows/field-layout';
import type { OutputSpec, TimeField } from '../core/output-spec';
import type { RecordBatch } from '../core/record-batch';
import { liveFates } from '../formats/input/record-fates';
import { type DecodeNeed, TopicDecoder } from '../formats/input/topic-decoder';
import type { OutputSample } from './forecast';

/** Decodes sampled messages as a worker would, and keeps count of what they hold. */
export class SampleTally {
  readonly decoder: TopicDecoder;
  readonly timeFields: readonly TimeField[];
  decodedCount = 0;
  undecodableCount = 0;
  firstProblem: string | undefined;
  /** Ids that the registry doesn't know, with the offset below which their records are given up. */
  readonly unknownIds = new Map<number, number>();
  private readonly elementsBySlot: number[] = [];
  private readonly groupIds: Set<string>[];
  private readonly untimedCounts: number[];
  private readonly passedCounts: number[] = [];
  private readonly timedOutputs: readonly OutputSpec[];

  constructor(
    topic: string,
    private readonly outputs: readonly OutputSpec[],
  ) {
    this.timedOutputs = outputs.filter((output) => output.timeField);
    const timeFields = (this.timeFields = outputs.flatMap((output) => output.timeField ?? []));
    this.decoder = new TopicDecoder(topic, outputs, timeFields);
    this.groupIds = outputs.map(() => new Set());
    this.untimedCounts = timeFields.map(() => 0);
  }

  /** Takes a batch's first record, unless it gives what must be fetched before that. */
  add(record: RecordBatch): DecodeNeed | undefined {
    const need = this.decoder.decode(record, 0, 1, liveFates(this.unknownIds), 0);
    if (need) return need;
    const { statuses, arraySlots, arrayLengths, groups, timesMs, passes } = this.decoder.columns;
    if (statuses[0] === UNDECODABLE) {
      this.undecodableCount++;
      this.firstProblem ??= this.decoder.problemAt(record, 0);
    } else if (statuses[0] === DECODED) {
      this.decodedCount++;
      for (let slot = 0; slot < arraySlots; slot++) {
        this.elementsBySlot[slot] = (this.elementsBySlot[slot] ?? 0) + arrayLengths[slot];
      }
      groups.forEach((labels, output) => this.groupIds[output].add(labels?.[0].id ?? ''));
      passes?.forEach((column, output) => {
        if (column) this.passedCounts[output] = (this.passedCounts[output] ?? 0) + column[0];
      });
      timesMs.forEach((times, index) => (this.untimedCounts[index] += Number(Number.isNaN(times[0]))));
    }
    return undefined;
  }

  /** Decodes a record again, without counting it. Absent if a fault kept it from being added. */
  columnsOf(record: RecordBatch): Columns | undefined {
    return this.decoder.decode(record, 0, 1, liveFates(this.unknownIds), 0) ? undefined : this.decoder.columns;
  }

  sampleOf(outputIndex: number): OutputSample {
    const { decodedCount } = this;
    const { measured } = this.decoder.fieldsOf(outputIndex);
    const valuesOf = (fields: readonly MeasuredField[]): number =>
      fields
        .map(({ shape, slot }) =>
          shape === 'scalar' || decodedCount === 0 ? 1 : (this.elementsBySlot[slot] ?? 0) / decodedCount,
        )
        .reduce((sum, values) => sum + values, 0);
    const valuesPerMessage = valuesOf(measured);
    const { stored, tracked } = new FieldLayout(measured, 'moments');
    const split = tracked.length > 0 && {
      sampleValues: valuesOf(measured.filter((_, index) => stored[index])),
      timelineValues: valuesOf(tracked.map(({ field }) => field)),
    };
    const untimedCount = this.untimedCounts[this.timedOutputs.indexOf(this.outputs[outputIndex])] ?? 0;
    return {
      decodedCount,
      valuesPerMessage,
      groupCount: this.groupIds[outputIndex].size,
      untimedCount,
      passedCount: this.passedCounts[outputIndex],
      ...split,
    };
  }
}
