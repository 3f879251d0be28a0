import { Fault } from '../../core/fault';
import { listText } from '../../core/notices/wording';
import { gridOf, type TimeRange } from '../../core/time/window-grid';
import type { TopicPlan } from '../../plan/rule';
import { changesSince, decodeSettings, encodeSettings, type StoredSettings } from './backfill-settings';
import { BRIEFLY, retry } from '../../ports/retry';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { CheckpointFeed } from '../../storage/checkpoints/checkpoint-feed';
import { checkpointKey, FORGOTTEN, type CheckpointTable } from '../../storage/checkpoints/checkpoint-table';
import type { Ports } from '../../pipeline/context';
import { shardOf } from '../../storage/names';
import type { OutgoingRecord, ShardWriter } from '../../ports/writer';

export const AGAIN_ADVICE =
  '--again does the range afresh, and the rows that were already written stay in the outputs.';

/** What earlier runs of the job left of one topic. */
interface History {
  readonly plan: TopicPlan;
  readonly isComplete: boolean;
  /** Some of its records have been aggregated or dropped, which other settings can't undo. */
  readonly hasBegun: boolean;
  /** Absent where a release that stored none did the work. */
  readonly settings: StoredSettings | undefined;
  readonly changes: readonly string[];
}

export interface BackfillStart {
  readonly wasComplete: boolean;
  /** The topics of which nothing has been written yet. */
  readonly freshTopics: ReadonlySet<string>;
  readonly warnings: readonly string[];
}

function settingsKey(table: CheckpointTable, topic: string): string {
  return `${table.place.keyPrefix}${topic}/settings`;
}

function hasClosedRange({ outputs, partitions }: Checkpoint, plan: TopicPlan, { toMs }: TimeRange): boolean {
  return plan.outputs.every((spec) => {
    const index = outputs.findIndex((output) => output.topic === spec.outputTopic);
    const grid = gridOf(spec);
    return (
      index < 0 ||
      partitions.every((each) => grid.windowEndMs(each.outputs[index].openFromMs ?? -Infinity) - grid.shiftMs > toMs)
    );
  });
}

function historyOf(plan: TopicPlan, range: TimeRange, table: CheckpointTable): History {
  const checkpoint = table.readableCheckpointOf(plan.topic, 0);
  const bytes = table.bytesOf(settingsKey(table, plan.topic));
  const settings = bytes && decodeSettings(bytes);
  const ledgers = checkpoint?.partitions.flatMap((each) => each.outputs.map((output) => output.ledger)) ?? [];
  const isComplete = checkpoint !== undefined && hasClosedRange(checkpoint, plan, range);
  const hasBegun = isComplete || ledgers.some((ledger) => ledger.read > ledger.pending);
  return { plan, isComplete, hasBegun, settings, changes: settings && hasBegun ? changesSince(settings, plan) : [] };
}

function listOf(histories: readonly History[]): string {
  return listText(
    histories.map(({ plan, changes }) => (changes.length > 0 ? `${plan.topic} (${changes.join(', ')})` : plan.topic)),
  );
}

/** A change of settings may be the cure of a held topic, so an unfinished job goes on, and says what it mixes. */
function warningsOf(histories: readonly History[]): string[] {
  const kinds: [string, (history: History) => boolean][] = [
    ['Done earlier with other settings, and left as they are', (each) => each.changes.length > 0 && each.isComplete],
    ['Begun with other settings, so only the rest gets these', (each) => each.changes.length > 0 && !each.isComplete],
    ['Begun by a release whose settings are not known, and may differ', (each) => each.hasBegun && !each.settings],
  ];
  return kinds.flatMap(([text, applies]) => {
    const found = histories.filter(applies);
    return found.length === 0 ? [] : [`${text}: ${listOf(found)}. ${AGAIN_ADVICE}`];
  });
}

/**
 * Compares the settings with those of the job's earlier runs, and stores them. With `isAgain` it forgets those runs,
 * unless they are an unfinished `--again` with the same settings. Only the topics of `plans` are touched.
 */
export async function beginBackfill(
  { plans, range }: { readonly plans: readonly TopicPlan[]; readonly range: TimeRange },
  isAgain: boolean,
  feed: CheckpointFeed,
  { clock, openWriter }: Pick<Ports, 'clock' | 'openWriter'>,
): Promise<BackfillStart> {
  const { table } = feed;
  const shardFor = (plan: TopicPlan): number => shardOf(plan.topic, 0, table.place.shardCount);
  const writers = new Map<number, ShardWriter>();
  try {
    await retry(BRIEFLY, clock, () => feed.catchUp());
    table.checkShardCount();
    for (const shard of new Set(plans.map(shardFor))) {
      writers.set(shard, await retry(BRIEFLY, clock, () => openWriter(shard)));
      await retry(BRIEFLY, clock, () => feed.catchUpFully(shard));
    }
    const histories = plans.map((plan) => historyOf(plan, range, table));
    const wasComplete = histories.every((each) => each.isComplete);
    const changed = histories.filter((each) => each.changes.length > 0);
    if (wasComplete && !isAgain && changed.length > 0) {
      throw new Error(
        `Nothing was done, since this range has been backfilled with other settings: ${listOf(changed)}. ${AGAIN_ADVICE}`,
      );
    }
    const isResumable = (each: History): boolean =>
      !wasComplete && !!each.settings?.isRedo && each.changes.length === 0;
    const isForgotten = (each: History): boolean => isAgain && !isResumable(each);
    const isOutdated = ({ plan, settings, hasBegun, isComplete }: History): boolean =>
      settings ? !isComplete && changesSince(settings, plan).length > 0 : !hasBegun;

    for (const [shard, writer] of writers) {
      const own = histories.filter(({ plan }) => shardFor(plan) === shard);
      const place = (key: string): Omit<OutgoingRecord, 'value'> => ({
        topic: table.place.topic,
        partition: shard,
        key: Buffer.from(key),
      });
      const forgotten = own
        .filter(isForgotten)
        .map(({ plan }) => ({ ...place(checkpointKey(table.place, plan.topic, 0)), value: FORGOTTEN }));
      const records = own
        .filter((each) => isForgotten(each) || isOutdated(each))
        .map(({ plan, settings }) => ({
          ...place(settingsKey(table, plan.topic)),
          value: encodeSettings(plan, isAgain || settings?.isRedo === true),
        }));
      if (records.length === 0) continue;
      const outcome = await writer.commit(forgotten, records);
      if (outcome.kind === 'committed') continue;
      throw new Fault(outcome.fault.code, `${outcome.fault.message} Run the command again.`, outcome.fault);
    }

    const repeated = histories.filter((each) => isForgotten(each) && each.hasBegun);
    const warnings = warningsOf(histories.filter((each) => !isForgotten(each)));
    if (repeated.length > 0) {
      warnings.push(`The range is done afresh for ${listOf(repeated)}. Rows that were already written stay.`);
    }
    const fresh = histories.filter((each) => isForgotten(each) || !each.hasBegun);
    return {
      wasComplete: wasComplete && !isAgain,
      freshTopics: new Set(fresh.map(({ plan }) => plan.topic)),
      warnings,
    };
  } finally {
    await Promise.all([...writers.values()].map((writer) => writer.close()));
  }
}
