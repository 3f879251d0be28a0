import type { OutputSpec } from '../output-spec';
import { closesByGroup } from '../signals/signal-settings';
import type { Finding } from './notice';
import { shortened } from './wording';

const SAMPLED_KEYS = 8;
const [COLON, LETTER_N] = Buffer.from(':n');
const NULL_KEY = Buffer.from('"key":null');

/** It is asked of each row, and most keys are told apart without a call into Node. */
function isNullKey(rowKey: Buffer): boolean {
  for (let at = 0; at + 1 < rowKey.length; at++) {
    if (rowKey[at] === COLON && rowKey[at + 1] === LETTER_N) return rowKey.includes(NULL_KEY);
  }
  return false;
}

/** Whether the output relies on its producers to keep each group in one partition, once its topic is split. */
export function reliesOnKeys({ groupBy }: OutputSpec): boolean {
  return groupBy.includes('$key') && !groupBy.includes('$partition');
}

export function spreadGroup(spec: OutputSpec, group: string, where: string): Finding {
  return {
    code: 'group_in_several_partitions',
    subject: spec.outputTopic,
    message: closesByGroup(spec)
      ? `Under close_by: group a group must stay in one partition, but ${shortened(group)} has records in ${where}. ` +
        `Those of the partition that is read later can be dropped as late, and be missing from ${spec.outputTopic}. ` +
        'Key the records by their group, or add $partition to group_by.'
      : `Under max_concurrency a group must stay in one partition, but ${shortened(group)} has records in ${where}. ` +
        `So ${spec.outputTopic} can get several partial rows for one window. Give every record a key and partition ` +
        'by it, add $partition to group_by, or set max_concurrency to 1.',
  };
}

/**
 * A few of the row keys that one task has lately written: those with the lowest hashes, so that two groups
 * which share keys pick the same ones. Rows of null keys come first, since those are the usual cause.
 */
export class KeySample {
  private readonly entries = new Map<number, { readonly text: string; isFresh: boolean }>();
  private highestRank = Infinity;

  get keys(): string[] {
    return [...this.entries.values()].map((entry) => entry.text);
  }

  add({ bytes, hash }: { readonly bytes: Buffer; readonly hash: number }): void {
    const rank = isNullKey(bytes) ? hash - 2 ** 32 : hash;
    if (rank > this.highestRank) return;
    const known = this.entries.get(rank);
    if (known) return void (known.isFresh = true);
    // The hash keeps apart long keys that begin alike.
    const text = bytes.toString();
    this.entries.set(rank, { text: shortened(text) === text ? text : `${shortened(text)} #${hash}`, isFresh: true });
    if (this.entries.size > SAMPLED_KEYS) this.entries.delete(this.highestRank);
    if (this.entries.size === SAMPLED_KEYS) this.highestRank = Math.max(...this.entries.keys());
  }

  /** Forgets the keys that have had no row since the last call. */
  age(): void {
    for (const [rank, entry] of this.entries) {
      if (entry.isFresh) entry.isFresh = false;
      else this.entries.delete(rank);
    }
    if (this.entries.size < SAMPLED_KEYS) this.highestRank = Infinity;
  }
}
