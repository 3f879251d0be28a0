import { type Schema, Type } from 'avsc';
import { PAYLOADS } from '../traffic/payloads';
import { groupFieldsOf, groupValuesOf, type Source } from '../traffic/source';
import { messagesPerRow, type Workload } from '../workloads';
import { type Allowances, checkStatistics, countOf, outputFieldsOf } from './reference';

const FRAME_BYTES = 5;
/** Bounds the work of computing rows again, in source values. */
const RECOMPUTED_VALUES = 2e6;
const MOST_RECOMPUTED_ROWS = 1000;

interface RowHead {
  readonly time: number;
  readonly window_size: number;
  readonly count: number;
  readonly [groupField: string]: unknown;
}

interface RowTypes {
  readonly head: Type;
  readonly whole: Type;
}

function recordOf(fields: readonly unknown[]): Type {
  return Type.forSchema({ type: 'record', name: 'Row', fields } as Schema);
}

/**
 * Checks that each series' rows come once, in order, without a gap and with the right count, and computes the
 * statistics of an evenly spread sample of them again.
 */
export class RowChecker {
  rows = 0;
  recomputedRows = 0;
  private readonly nextWindows: Int32Array;
  private readonly types = new Map<number, RowTypes>();
  private readonly stride: number;
  private readonly groupNames: readonly string[];
  private readonly groupsByValues = new Map<string, number>();

  constructor(
    private readonly workload: Workload,
    private readonly source: Source,
    private readonly schemaText: (id: number) => string | undefined,
    roughRowCount: number,
    private readonly allowances: Allowances = {},
  ) {
    const { topics, groups, payload } = source.shape;
    const { fieldNames, arrayLength = 1 } = PAYLOADS[payload];
    const affordable = RECOMPUTED_VALUES / (fieldNames.length * arrayLength * messagesPerRow(workload));
    this.stride = Math.max(1, Math.floor(roughRowCount / Math.min(MOST_RECOMPUTED_ROWS, Math.ceil(affordable))));
    this.nextWindows = new Int32Array(topics * groups);
    this.groupNames = groupFieldsOf(source.shape).map(({ name }) => name);
    for (let group = 0; group < groups; group++)
      this.groupsByValues.set(groupValuesOf(source.shape, group).join(), group);
  }

  /** Gives the numbers of the row's group and window, or throws. A row is framed Avro, or JSON. */
  check(topic: number, value: Buffer): { group: number; window: number } {
    const { workload, source } = this;
    const types = value[0] === 0 ? this.typesOf(value.readUInt32BE(1)) : undefined;
    const head = (types ? types.head.decode(value, FRAME_BYTES).value : JSON.parse(value.toString())) as RowHead;
    const group = this.groupsByValues.get(this.groupNames.map((name) => head[name]).join());
    if (group === undefined) throw new Error(`${JSON.stringify(head)} is of no group of the source`);
    const series = topic * source.shape.groups + group;
    const window = this.nextWindows[series]++;
    const time = (source.startMs + (window + 0.5) * workload.windowMs) / 1000;
    const count = countOf(workload, group);
    if (head.time !== time || head.count !== count || head.window_size !== workload.windowMs / 1000) {
      const expected = `time ${time} and count ${count}`;
      throw new Error(`row ${window} of series ${series} is ${JSON.stringify(head)} and should have ${expected}`);
    }
    if (this.rows++ % this.stride === 0) {
      const row = types ? (types.whole.fromBuffer(value.subarray(FRAME_BYTES)) as RowHead) : head;
      checkStatistics(workload, series, window, row, this.allowances);
      this.recomputedRows++;
    }
    return { group, window };
  }

  private typesOf(schemaId: number): RowTypes {
    const known = this.types.get(schemaId);
    if (known) return known;
    const { fields } = JSON.parse(this.schemaText(schemaId) ?? '{"fields": []}') as { fields: { name: string }[] };
    const expected = outputFieldsOf(this.workload);
    const namesOf = (list: readonly { name: string }[]): string =>
      list
        .map(({ name }) => name)
        .sort()
        .join();
    if (namesOf(fields) !== namesOf(expected)) throw new Error(`schema ${schemaId} has the fields ${namesOf(fields)}`);
    const types = { head: recordOf(fields.slice(0, 3 + this.groupNames.length)), whole: recordOf(fields) };
    this.types.set(schemaId, types);
    return types;
  }
}
