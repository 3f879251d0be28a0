import type { DeclaredField } from '../../formats/fields/declared-field';
import { envelopeOf, unwrapped, withPayloads } from './envelopes';
import { exclusionLines } from './exclusions';
import { chooseExplode } from './explode';
import { exclusionByName, roleOf } from './field-roles';
import { findGroups } from './groups';
import type { Line, Proposal } from './lines';
import { isPrivateName } from './names';
import { Series } from './series';
import { qualityFilterOf } from './states';
import { type Column, isUnder, type SampledMessage, type Table, tableOf } from './table';
import { chooseTime, holdsEpochTimes } from './time-field';
import { closingOf, windowSizeOf } from './windows';

export interface ProposalContext {
  readonly nowMs: number;
  readonly idleTimeoutMs: number;
  /** Each is present if the user gave it. */
  readonly windowSizeMs?: number;
  readonly zone?: string;
}

/** `wantsMore`: a larger sample might change it. */
export type Outcome = ({ readonly proposal: Proposal } | { readonly reason: string }) & {
  readonly wantsMore?: boolean;
};

export const NOTHING_NUMERIC = 'nothing numeric, apart from times and ids';

const CLASH = 'several fields flatten to this name, which would hold the topic';

function reasonToLeave({ columns }: Table): string | undefined {
  const has = (...names: string[]): boolean => names.every((name) => columns.some((column) => column.name === name));
  if (has('time', 'window_size', 'count')) return 'rows of an aggregation';
  return has('version', 'topic', 'shards', 'writtenAtMs') ? "an aggregator's checkpoints" : undefined;
}

function readingsOf(table: Table, nowMs: number): Column[] {
  return table.columns.filter(
    (column) => column.isNumeric && !exclusionByName(column) && !holdsEpochTimes(column, table, nowMs),
  );
}

/** Fields that flatten to one name would hold the topic. */
function clashingOf(columns: readonly Column[]): Set<Column> {
  const firsts = new Map<string, Column>();
  const clashing = new Set<Column>();
  for (const column of columns) {
    const first = firsts.get(column.name);
    if (first) clashing.add(first).add(column);
    else firsts.set(column.name, column);
  }
  return clashing;
}

/** The settings that suit a topic's messages, which are in the order of their arrival. */
export function propose(
  messages: readonly SampledMessage[],
  declaredFields: readonly DeclaredField[],
  context: ProposalContext,
): Outcome {
  const { nowMs, zone } = context;
  const declared = new Map(declaredFields.map((field) => [field.name, field]));
  const plain = tableOf(messages, declared);
  const reason = reasonToLeave(plain);
  if (reason) return { reason };
  const envelope = envelopeOf(plain);
  const useful = envelope ? withPayloads(messages, envelope) : messages;
  const tableAt = (explode?: readonly string[]): Table => unwrapped(tableOf(useful, declared, explode), envelope);
  const explosion = chooseExplode(envelope ? tableAt() : plain, tableAt, (each) => readingsOf(each, nowMs));
  const open = explosion.others.filter(({ isOpen }) => isOpen);
  const table = {
    messages: explosion.table.messages,
    columns: explosion.table.columns.filter(({ path }) => !open.some((object) => isUnder(path, object.path))),
  };
  const clashing = clashingOf(table.columns);
  const usable = table.columns.filter((column) => !clashing.has(column));

  const time = chooseTime({ ...table, columns: usable }, { nowMs, zone, explode: explosion.exploded?.path });
  const whole = Series.of(time.timesMs);
  const labels = usable.filter((column) => !time.clocks.has(column) && !isPrivateName(column.path));
  const grouping = findGroups(table, whole, labels, readingsOf(table, nowMs));

  const excluded = new Map<Column, string>();
  const kept: Column[] = [];
  const fieldLines: Line[] = [];
  const falling = new Set<string>();
  let hasReading = false;
  for (const column of table.columns.filter((each) => !grouping.columns.has(each))) {
    if (envelope && !isUnder(column.path, envelope.payload)) continue;
    const isClock = time.clocks.has(column) && !isPrivateName(column.path);
    const ruledOut = clashing.has(column)
      ? CLASH
      : isClock
        ? 'a time'
        : grouping.implied.has(column)
          ? 'an id'
          : undefined;
    const role = ruledOut ? undefined : roleOf(column, grouping.series, whole);
    const exclusion = role ? role.exclusion : column.isNumeric ? ruledOut : undefined;
    if (exclusion) excluded.set(column, exclusion);
    else if (role && (column.isNumeric || role.lines.length > 0)) kept.push(column);
    fieldLines.push(...(role?.lines ?? []));
    hasReading ||= role?.isReading === true;
    if (role?.hasFallen) falling.add(column.spelling);
  }
  if (!hasReading) return { reason: NOTHING_NUMERIC };

  const windowSize =
    context.windowSizeMs === undefined
      ? windowSizeOf(grouping.series, time.column !== undefined)
      : { ms: context.windowSizeMs, why: '' };
  const closing = closingOf(table, grouping.series, windowSize.ms, context.idleTimeoutMs);
  const lines = [
    ...explosion.lines,
    ...(envelope?.lines ?? []),
    ...time.lines,
    ...grouping.lines,
    ...(envelope ? [] : usable.flatMap(qualityFilterOf).slice(0, 1)),
    ...closing.lines,
    ...exclusionLines(excluded, kept),
    ...open.map(({ spelling }) => ({
      key: 'excluded_field_names',
      value: `${spelling}.*`,
      why: 'its keys are data, and have no end',
    })),
    ...fieldLines,
  ];
  const shape = table.columns
    .map(({ spelling }) => spelling)
    .sort()
    .join();
  return {
    proposal: { lines, windowSize, windowExpires: closing.windowExpires, shape, falling },
    wantsMore: grouping.wantsMore,
  };
}
