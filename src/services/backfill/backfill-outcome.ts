import { LEDGER_REASONS, type Ledger, type LedgerReason } from '../../core/ledger';
import type { OutputSpec } from '../../core/output-spec';

/** A few offsets may be transaction markers, or records whose own time is just before the range. */
const MIN_STAMPED_OFFSETS = 10;

const CURES: Readonly<Record<LedgerReason, string>> = {
  late: 'raise window_expires',
  future: 'check timestamp_unit, max_future_skew and ignore_kafka_timestamp',
  undecodable: 'check their format, and that SCHEMA_REGISTRY_URL is the registry of their producer',
  tombstone: 'they have no value',
  no_timestamp: 'check timestamp_field and timestamp_unit',
  lost: "raise the source's retention",
};

export interface OutputOutcome {
  readonly spec: OutputSpec;
  readonly ledger: Ledger;
  /** How many of the source's offsets have a Kafka timestamp in the range. */
  readonly stampedOffsets: number;
  /** Whether it is known to have got no row in any run. */
  readonly hasNoRows: boolean;
}

/** The cause and the cure, if the output of a finished topic got no row although its source had records in the range. */
export function whyNoRows({ spec, ledger, stampedOffsets, hasNoRows }: OutputOutcome): string | undefined {
  if (ledger.read === 0) {
    if (!spec.timeField || spec.ignoresKafkaTimestamp || stampedOffsets < MIN_STAMPED_OFFSETS) return undefined;
    return (
      `About ${stampedOffsets} records have a Kafka timestamp in the range, but no ${spec.timeField.name} lies in it ` +
      `when read in ${spec.timeField.unit} (check timestamp_field, timestamp_unit and the range).`
    );
  }
  if (ledger.aggregated > 0 && !hasNoRows) return undefined;
  const causes = LEDGER_REASONS.filter((reason) => ledger.dropped[reason] > 0).map(
    (reason) => `${ledger.dropped[reason]} were dropped as ${reason} (${CURES[reason]})`,
  );
  if (ledger.filtered > 0) causes.push(`${ledger.filtered} were filtered out (check where)`);
  const unwritten = ledger.skipped + ledger.aggregated;
  const isTooSmall = ledger.aggregated > 0 && spec.minSampleAction === 'skip';
  const why = isTooSmall
    ? 'were in windows under min_sample_size (lower that, or change min_sample_action)'
    : 'had nothing numeric to aggregate (check included_field_names and excluded_field_names, or exclude the topic)';
  if (unwritten > 0) causes.push(`${unwritten} ${why}`);
  return `Of ${ledger.read} records, ${causes.join(', and ')}.`;
}
