import { setImmediate as nextTurn } from 'node:timers/promises';
import { isBalanced, LEDGER_REASONS } from '../../core/ledger';
import type { Counts, TaskView, PartitionView, WorkerView } from '../../pipeline/status/views';
import { sumOfAll } from '../../services/status/json-values';
import { formerTopicsOf, ownTasksByTopic } from '../worker-topics';
import { lagOf } from '../../services/status/tasks';

export const PREFIX = 'kafkaaggregator_';

/** A scrape lets the loop turn this often. */
const TURN_MS = 10;
const REASON_LABELS = LEDGER_REASONS.map((reason) => `,reason="${reason}"`);

interface OwnTopic {
  readonly views: readonly TaskView[];
  readonly totals: Readonly<Counts> | undefined;
  readonly nowMs: number;
}

/** A value and, already written out, its labels beyond `topic`. */
type Sample = readonly [labels: string, value: number | null];

interface Family {
  readonly name: string;
  readonly help: string;
  /** Null: no series for now. */
  readonly read: (topic: OwnTopic) => number | null | readonly Sample[];
}

/**
 * The share of the retained log that lies before the oldest record still needed. A log that starts at 0 has never been
 * cut, and a needed record at its very start says nothing of danger.
 */
function retentionMarginOf({ startOffset, replayOffset, endOffset }: PartitionView): number {
  if (!startOffset || replayOffset === undefined || endOffset === undefined) return 1;
  if (replayOffset < startOffset) return 0;
  return replayOffset >= endOffset ? 1 : (replayOffset - startOffset) / (endOffset - startOffset);
}

function heldOffsetsLostIn({ fault, partitions }: TaskView): number {
  if (!fault) return 0;
  return partitions.reduce(
    (sum, { startOffset = 0, replayOffset = Infinity }) => sum + Math.max(0, startOffset - replayOffset),
    0,
  );
}

function offsetsTruncatedIn({ checkpoint }: TaskView): number {
  return checkpoint?.partitions.reduce((sum, { offsetsTruncated }) => sum + offsetsTruncated, 0) ?? 0;
}

function isUnbalanced({ checkpoint }: TaskView): boolean {
  return checkpoint?.partitions.some(({ outputs }) => outputs.some(({ ledger }) => !isBalanced(ledger))) ?? false;
}

function takesSnapshots(views: readonly TaskView[]): boolean {
  return views.some((view) => view.savedAtMs !== undefined);
}

function partitionsIn(views: readonly TaskView[]): readonly PartitionView[] {
  return views.length === 1 ? views[0].partitions : views.flatMap((view) => view.partitions);
}

function secondsSinceOldest(timesMs: readonly number[], nowMs: number): number | null {
  return timesMs.length === 0 ? null : Math.max(0, nowMs - Math.min(...timesMs)) / 1000;
}

const FAMILIES: readonly Family[] = [
  {
    name: 'messages_consumed_total',
    help: 'Messages read and checkpointed. Those read again to rebuild a window do not count.',
    read: ({ totals }) => totals?.consumed ?? 0,
  },
  {
    name: 'bytes_consumed_total',
    help: 'Bytes of the messages consumed.',
    read: ({ totals }) => totals?.consumedBytes ?? 0,
  },
  {
    name: 'messages_dropped_total',
    help: 'Messages that reached no row, by reason.',
    // Zeros too: increase() can't see the first step of a series that appears with it.
    read: ({ totals }) => LEDGER_REASONS.map((reason, index) => [REASON_LABELS[index], totals?.dropped[reason] ?? 0]),
  },
  {
    name: 'samples_dropped_total',
    help: 'Samples that were dropped from messages that were otherwise used. Absent while there are none.',
    read: ({ totals }) =>
      LEDGER_REASONS.map((reason, index) => [REASON_LABELS[index], totals?.samplesDropped[reason] || null]),
  },
  {
    name: 'values_rejected_total',
    help: 'Values that counted as missing because of what they held. Their messages were kept.',
    read: ({ totals }) => totals?.valuesRejected ?? 0,
  },
  { name: 'rows_produced_total', help: 'Rows committed to the outputs.', read: ({ totals }) => totals?.rows ?? 0 },
  {
    name: 'dead_letters_total',
    help: 'Messages copied to the dead-letter topic.',
    read: ({ totals }) => totals?.deadLetters ?? 0,
  },
  {
    name: 'offsets_lost_total',
    help: 'Offsets that retention removed before they were read.',
    read: ({ totals }) => totals?.offsetsLost ?? 0,
  },
  {
    name: 'offsets_truncated',
    help: 'Offsets that were read, and that the log then lost in a truncation. Absent while there are none.',
    read: ({ views }) => views.reduce((sum, view) => sum + offsetsTruncatedIn(view), 0) || null,
  },
  {
    name: 'held_offsets_lost',
    help: 'Offsets that a held topic still needs, and that retention has removed. Absent while there are none.',
    read: ({ views }) => views.reduce((sum, view) => sum + heldOffsetsLostIn(view), 0) || null,
  },
  {
    name: 'ledger_unbalanced',
    help: 'What was read differs from the sum of its fates. Absent while every ledger balances.',
    read: ({ views }) => (views.some(isUnbalanced) ? 1 : null),
  },
  {
    name: 'consumer_lag',
    help: 'Offsets between the checkpoint and the end of the partition.',
    read: ({ views }) => partitionsIn(views).map((entry) => [`,partition="${entry.partition}"`, lagOf(entry)]),
  },
  {
    name: 'source_end_offset',
    help: 'Sum of the end offsets of the owned partitions. Its slope is the input rate.',
    read: ({ views }) => sumOfAll(partitionsIn(views).map((entry) => entry.endOffset)),
  },
  {
    name: 'retention_margin_ratio',
    help: 'Share of the retained log before the oldest record still needed, in the worst partition. At 0 data is lost.',
    read: ({ views }) => partitionsIn(views).reduce((least, entry) => Math.min(least, retentionMarginOf(entry)), 1),
  },
  {
    name: 'watermark_delay_seconds',
    help: 'How far the watermark is behind the wall clock. Absent while nothing waits for it.',
    read: ({ views, nowMs }) =>
      secondsSinceOldest(
        views.flatMap((view) => view.watermarkMs ?? []),
        nowMs,
      ),
  },
  {
    name: 'checkpoint_age_seconds',
    help: 'Time since the checkpoint last held everything read. Near 0 on an idle topic.',
    read: ({ views, nowMs }) =>
      secondsSinceOldest(
        views.map((view) => view.checkpointFreshAtMs),
        nowMs,
      ),
  },
  {
    name: 'open_windows',
    help: 'Windows that hold data and have not closed.',
    read: ({ views }) => views.reduce((sum, view) => sum + view.openWindows, 0),
  },
  {
    name: 'buffer_bytes',
    help: 'Memory held for open windows.',
    read: ({ views }) => views.reduce((sum, view) => sum + view.bufferBytes, 0),
  },
  {
    name: 'snapshot_age_seconds',
    help: 'How far back the source must reach for a restart. Absent where all windows are under a minute.',
    read: ({ views, nowMs }) =>
      secondsSinceOldest(
        views.flatMap((view) => view.savedAtMs ?? []),
        nowMs,
      ),
  },
  {
    name: 'snapshot_bytes_total',
    help: 'Bytes of snapshots committed. Absent where all windows are under a minute.',
    read: ({ views, totals }) => (takesSnapshots(views) ? (totals?.snapshotBytes ?? 0) : null),
  },
  {
    name: 'snapshot_failures_total',
    help: 'Snapshots that Kafka did not take. Absent where all windows are under a minute.',
    read: ({ views, totals }) => (takesSnapshots(views) ? (totals?.snapshotFailures ?? 0) : null),
  },
  {
    name: 'topic_error',
    help: '1 while an error holds the topic at its checkpoint.',
    read: ({ views }) => Number(views.some((view) => view.fault !== undefined)),
  },
  {
    name: 'topic_error_info',
    help: 'The code of the error that holds the topic. Absent while there is none.',
    read: ({ views }) =>
      [...new Set(views.flatMap((view) => view.fault?.code ?? []))].map((code) => [`,code="${code}"`, 1]),
  },
];

function escaped(labelValue: string): string {
  return labelValue.replace(/[\\"]/g, '\\$&').replace(/\n/g, '\\n');
}

function headerOf(name: string, help: string): string[] {
  return [
    `# HELP ${PREFIX}${name} ${help}`,
    `# TYPE ${PREFIX}${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}`,
  ];
}

/** Of every topic of the group, since a notice such as `unowned` has no owner to tell of it. */
function noticesText(worker: WorkerView, ownTasks: ReadonlyMap<string, readonly TaskView[]>): string {
  const lines = headerOf('topic_notice', 'The rows are probably not what was meant. Absent once the cause has gone.');
  for (const topic of [...worker.sourceTopics().keys(), ...formerTopicsOf(worker)]) {
    let notices = worker.noticesOf(topic);
    for (const view of ownTasks.get(topic) ?? []) if (view.notices.length > 0) notices = notices.concat(view.notices);
    if (notices.length === 0) continue;
    for (const code of new Set(notices.map((notice) => notice.code))) {
      lines.push(`${PREFIX}topic_notice{topic="${escaped(topic)}",code="${code}"} 1`);
    }
  }
  return `${lines.join('\n')}\n`;
}

/**
 * The series of the topics owned now, in Prometheus's text format. These go around prom-client, which would keep an
 * object for each of the 70,000 series of 3,000 topics, and would go on showing those of a topic that has been handed over.
 */
export async function topicMetricsBytes(worker: WorkerView, nowMs: number): Promise<Buffer[]> {
  const totals = worker.totals();
  const ownTasks = await ownTasksByTopic(worker);
  const topics = [...ownTasks].map(([topic, views]) => ({
    label: `{topic="${escaped(topic)}"`,
    views,
    totals: totals.get(topic),
    nowMs,
  }));
  const families: Buffer[] = [];
  let turnEndMs = performance.now();
  for (const family of FAMILIES) {
    if (performance.now() > turnEndMs) turnEndMs = await nextTurn().then(() => performance.now() + TURN_MS);
    families.push(Buffer.from(familyText(family, topics)));
  }
  return [...families, Buffer.from(noticesText(worker, ownTasks))];
}

function familyText({ name, help, read }: Family, topics: readonly (OwnTopic & { readonly label: string })[]): string {
  const fullName = PREFIX + name;
  const lines = headerOf(name, help);
  for (const topic of topics) {
    const found = read(topic);
    if (typeof found === 'number') lines.push(`${fullName}${topic.label}} ${found}`);
    else
      found?.forEach(([labels, value]) => value !== null && lines.push(`${fullName}${topic.label}${labels}} ${value}`));
  }
  return `${lines.join('\n')}\n`;
}
