import { roughDurationText } from '../time/duration';
import type { ExampleRecord } from '../aggregation/evidence';
import { type OutputSpec, type TimeField, type TimeUnit, unitTextOf } from '../output-spec';
import type { Finding } from './notice';
import { recordText, timeText } from './wording';

const YEAR_2000_MS = Date.UTC(2000, 0);
/** Forecasts are ahead of the clock. Units differ by a factor of 1,000, so a wide margin confuses none. */
const MOST_AHEAD_MS = 366 * 86_400_000;
const MS_PER_UNIT: Readonly<Record<TimeUnit, number>> = { s: 1000, ms: 1, us: 1e-3, ns: 1e-6 };

function otherUnitText(field: TimeField, value: number, nowMs: number): string | undefined {
  for (const [unit, unitMs] of Object.entries(MS_PER_UNIT)) {
    const timeMs = value * unitMs;
    if (unit === field.unit || !(timeMs >= YEAR_2000_MS && timeMs <= nowMs + MOST_AHEAD_MS)) continue;
    return `Read as ${unit} it would be ${timeText(timeMs)}. Set timestamp_unit: ${unit}.`;
  }
  return undefined;
}

/** `oversizedTime` is the number in the time field, where that was too large to be a date. */
export function implausibleTime(
  spec: OutputSpec,
  record: ExampleRecord,
  oversizedTime: number | undefined,
  nowMs: number,
): Finding | undefined {
  const { timeField: field, maxFutureSkewMs } = spec;
  const { timeMs, kafkaTimestampMs } = record;
  const found = (message: string): Finding => ({ code: 'implausible_time', subject: spec.outputTopic, message });
  if (!field) {
    if (!(timeMs >= 0 && timeMs < YEAR_2000_MS)) return undefined;
    return found(
      `The Kafka timestamps are before 2000, such as ${timeText(timeMs)} at ${recordText(record)}. ` +
        'Have the producer stamp its records in epoch milliseconds, or set timestamp_field.',
    );
  }
  const value = Number.isNaN(timeMs) ? (oversizedTime ?? NaN) : timeMs / MS_PER_UNIT[field.unit];
  const reading =
    `At ${recordText(record)}, ${field.name} is about ${Math.round(value)}, which with timestamp_unit ` +
    `${unitTextOf(field)} is ${Number.isNaN(timeMs) ? 'beyond any date' : timeText(timeMs)}.`;
  const otherUnit = field.picksUnit ? undefined : otherUnitText(field, value, nowMs);
  if (otherUnit) return found(`The times seem to be in another unit. ${reading} ${otherUnit}`);
  if (timeMs < YEAR_2000_MS) {
    return found(
      `The times are before 2000. ${reading} Check timestamp_unit, and that timestamp_field names a time since 1970.`,
    );
  }
  const isKafkaBehind = kafkaTimestampMs >= 0 && timeMs > kafkaTimestampMs + maxFutureSkewMs;
  if (!isKafkaBehind || timeMs > nowMs + maxFutureSkewMs || spec.ignoresKafkaTimestamp) return undefined;
  return found(
    `Records are dropped as future because their Kafka timestamps lag. At ${recordText(record)}, ${field.name} is ` +
      `${timeText(timeMs)}, which is ${roughDurationText(timeMs - kafkaTimestampMs)} past the Kafka timestamp. ` +
      `If ${field.name} is right, set ignore_kafka_timestamp: true.`,
  );
}
