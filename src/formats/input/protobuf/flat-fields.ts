import { isNumber } from '../avro/avro-field';
import { CLOCK_TYPES } from '../event-time';
import type { Encoding, FlatField } from '../runs/flat-reader';
import { MAX_RUN_FIELDS } from '../runs/memory-layout';
import type { MessageWalk } from './message-walk';
import { Kind, Wire } from './proto-types';
import { isLong, readExact, readNumber, skipField } from './proto-values';
import { DENSE_NUMBERS, type FieldStep, type MessagePlan, type Target, Use } from './read-plan';
import type { WireCursor } from './wire-cursor';

/**
 * The single values of a message, in the order in which Protobuf's libraries write them. A message that has any other
 * field ends a run. Absent where they are too many, or a tag is over two bytes.
 */
export function flatFieldsOf({ steps }: MessagePlan, walk: MessageWalk, cursor: WireCursor): FlatField[] | undefined {
  const singles = [...steps.values()]
    .filter(({ field, choice, target }) => ['implicit', 'optional'].includes(field.label) && !choice && !target.plan)
    .sort((one, other) => one.field.number - other.field.number);
  if (singles.length > MAX_RUN_FIELDS || singles.some(({ field }) => field.number >= DENSE_NUMBERS)) return undefined;
  return singles.map((step) => flatFieldOf(step, walk, cursor));
}

function encodingOf({ type: { kind, wire }, isState }: Target): Encoding {
  if (isState) return 'other';
  if (kind === Kind.Double || kind === Kind.Float) return kind === Kind.Double ? 'double' : 'float';
  if (kind === Kind.String || kind === Kind.Bytes) return 'sized';
  return wire === Wire.Varint ? 'varint' : 'other';
}

function flatFieldOf({ field, target, use }: FieldStep, walk: MessageWalk, cursor: WireCursor): FlatField {
  const { slot, mark, markedIndex, type, zero, isState } = target;
  const { kind, wire, meaning } = type;
  const tag = (field.number << 3) | wire;
  const clockType = 'logicalType' in meaning ? CLOCK_TYPES.get(meaning.logicalType) : undefined;
  const read = (): number => {
    if (slot >= 0) return walk.numberOf(target);
    if (kind <= Kind.Enum) return readNumber(cursor, type);
    if (kind > Kind.Message && use === Use.Value) readExact(cursor, type);
    else skipField(cursor, field, wire, 1);
    return NaN;
  };
  return {
    slot,
    mark,
    markedIndex,
    holdsTime: kind < Kind.Bool && !isState && (clockType !== undefined || isNumber(meaning)),
    clockType,
    encoding: encodingOf(target),
    isZigzag: kind === Kind.Sint32 || kind === Kind.Sint64,
    isLong: isLong(kind),
    prefix: tag < 0x80 ? tag : (tag & 0x7f) | 0x80 | ((tag >> 7) << 8),
    prefixBytes: tag < 0x80 ? 1 : 2,
    nullByte: -1,
    absentValue: field.label === 'implicit' ? zero : NaN,
    read,
  };
}
