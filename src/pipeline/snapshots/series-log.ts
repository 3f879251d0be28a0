import { randomBytes } from 'node:crypto';
import { groupingOf, windowingOf, type SnapshotAddress, type StoredSeries } from '../../core/aggregation/progress';
import { Fault, messageOf } from '../../core/fault';
import type { OutputSpec } from '../../core/output-spec';
import { SeriesLines } from '../../core/signals/series-lines';
import type { GroupState, SeriesTable } from '../../core/signals/series-table';
import { closesByGroup } from '../../core/signals/signal-settings';
import { PartKind, type OutgoingPart } from '../../core/snapshots/part';
import type { FieldCatalog } from '../../formats/fields/field-catalog';
import { savedFields } from '../../formats/fields/saved-fields';
import { labelOfSavedText, savedTextOf } from '../../formats/input/groups/group-value';
import { chunkKey, encodeChunk, payloadsOf, UnusableSnapshot } from '../../storage/snapshots/chunk-codec';
import type { WorkerContext } from '../context';
import type { Outbox } from '../task/output/outbox';
import { isLasting, type SnapshotPlace } from './snapshot-store';

/** The sweeper knows a backfill's chunks by it, since it doesn't see that one's checkpoints. */
export const BACKFILL_ID_PREFIX = 'backfill-';
const FIELDS_TAG = 'fields\t';
const LINES_PER_PART = 1000;
const SHORTEST_LINE_BYTES = 16;
/** The log is begun anew once it has this many lines for each group. A chunk counts for some lines of its own. */
const [MOST_LINES_PER_GROUP, LINES_PER_CHUNK] = [4, 2];

interface Chain {
  readonly address: SnapshotAddress;
  readonly topicId: string | undefined;
  readonly lineCount: number;
}

/**
 * Stores one output's state per series in the transaction of its rows. A little goes into the checkpoint. More is
 * appended to a log of lines in the snapshot topic, in which a group's last line counts.
 */
export class SeriesLog {
  /** By partition, what the next checkpoint is to hold. */
  stored: ReadonlyMap<number, StoredSeries>;
  private readonly lines: SeriesLines;
  private readonly grouping: string;
  /** Of this run. */
  private chain: Chain | undefined = undefined;
  private loggedFields: string | undefined = undefined;
  private fields = { revision: -1, line: '' };
  private storedRevision = '';

  constructor(
    private readonly spec: OutputSpec,
    private readonly outputIndex: number,
    private readonly table: SeriesTable,
    private readonly catalog: FieldCatalog,
    restored: ReadonlyMap<number, StoredSeries>,
    private readonly context: WorkerContext,
  ) {
    this.stored = restored;
    this.lines = new SeriesLines(table, catalog.stateNames, savedTextOf, labelOfSavedText);
    this.grouping = closesByGroup(spec) ? windowingOf(spec) : groupingOf(spec.groupBy);
  }

  /** Rejects with a `Fault`. */
  async load(isWanted: () => boolean): Promise<void> {
    const { sourceTopic, outputTopic } = this.spec;
    this.forgetMisfits();
    const addresses = new Map(
      [...this.stored.values()].flatMap(({ address }) => (address ? [[address.id, address]] : [])),
    );
    try {
      for (const address of addresses.values()) {
        const isOwn = (partition: number): boolean => this.stored.get(partition)?.address?.id === address.id;
        const onPart = ({ text }: { text: string }): void => {
          if (!isWanted()) throw new Fault('waiting', 'The task has ended.');
          this.loadLines(text, isOwn);
        };
        await this.context.snapshots.reader.load({ sourceTopic, address, onPart });
      }
      if (addresses.size > 1) this.loggedFields = undefined;
      this.table.changed.clear();
      for (const { recent } of this.stored.values()) this.loadLines(recent, () => true);
    } catch (error) {
      if (!isLasting(error)) throw error;
      const cause = error instanceof UnusableSnapshot ? error.message : `it can't be read (${messageOf(error)})`;
      throw new Fault(
        'state_unusable',
        `The state per series of ${outputTopic} can't be used, because ${cause}. No replay can rebuild it. Restore the ` +
          `snapshot topic or the right to read it, or begin anew with \`kafkaaggregator reset ${sourceTopic}\`.`,
      );
    }
  }

  /** Brings `stored` up to date, and gives false if that has to wait for the snapshot topic. Throws a `Fault`. */
  store(partitions: readonly number[], shard: number, generation: number, outbox: Outbox): boolean {
    const { table, context } = this;
    const { snapshots } = context;
    if (table.groups.size === 0) {
      [this.stored, this.chain, this.loggedFields] = [new Map(), undefined, undefined];
      return true;
    }
    if (this.chain) void snapshots.lookUp(shard);
    const place = snapshots.lastPlaceOf(shard);
    const isGone = this.chain !== undefined && this.chain.topicId !== place?.topicId;
    const revision = `${table.revision} ${this.catalog.revision} ${partitions.length}`;
    if (revision === this.storedRevision && !isGone) return true;
    const recent = isGone ? undefined : this.recentLines();
    if (!recent) {
      if (!place) return this.waitForTopic(shard);
      this.append(place, generation, isGone, outbox);
    }
    const entries = partitions.flatMap((partition): [number, StoredSeries][] => {
      const address = this.chain?.address ?? this.stored.get(partition)?.address;
      const lines = recent?.get(partition) ?? '';
      return address || lines ? [[partition, { grouping: this.grouping, address, recent: lines }]] : [];
    });
    [this.stored, this.storedRevision] = [new Map(entries), revision];
    return true;
  }

  private forgetMisfits(): void {
    const { sourceTopic, outputTopic } = this.spec;
    const fits = ({ grouping }: StoredSeries): boolean =>
      [groupingOf(this.spec.groupBy), windowingOf(this.spec)].includes(grouping);
    const misfit = [...this.stored.values()].find((one) => !fits(one))?.grouping;
    if (misfit === undefined) return;
    if (!misfit.startsWith('group_by')) {
      throw new Fault(
        'state_unusable',
        `The groups of ${outputTopic} have closed windows of their own, under other settings (${misfit}). Go back to ` +
          'those, and give the new ones an output of their own with topic_rename_format. Or give the open windows up ' +
          `with \`kafkaaggregator reset ${sourceTopic}\`.`,
      );
    }
    this.stored = new Map([...this.stored].filter(([, one]) => fits(one)));
    const message = `${outputTopic} had other groups (${misfit}), so no value is carried into its next windows.`;
    this.context.observer.log({ level: 'warn', source: 'snapshot', topic: sourceTopic, message });
  }

  private loadLines(text: string, isOwn: (partition: number) => boolean): void {
    for (const line of text === '' ? [] : text.split('\n')) {
      if (!line.startsWith(FIELDS_TAG)) this.lines.load(line, isOwn);
      else this.catalog.restore(savedFields(JSON.parse((this.loggedFields = line).slice(FIELDS_TAG.length))));
    }
  }

  /** A carry can be of a field that no record shows again. */
  private get fieldsLine(): string {
    const { revision } = this.catalog;
    if (revision !== this.fields.revision)
      this.fields = { revision, line: FIELDS_TAG + JSON.stringify(this.catalog.save(this.outputIndex)) };
    return this.fields.line;
  }

  /** By partition. Absent if they are too many for a checkpoint. */
  private recentLines(): Map<number, string> | undefined {
    const { changed } = this.table;
    const mostBytes = this.context.limits.checkpointSeriesBytes;
    const isLogged = [...this.stored.values()].some(({ address }) => address);
    if (changed.size * SHORTEST_LINE_BYTES > mostBytes || (isLogged && this.fieldsLine !== this.loggedFields))
      return undefined;
    const texts = new Map<number, string>();
    for (const state of changed) {
      const hasFields = (this.chain ?? this.stored.get(state.partition)?.address) !== undefined;
      const before = texts.get(state.partition) ?? (hasFields ? undefined : this.fieldsLine);
      texts.set(state.partition, (before === undefined ? '' : `${before}\n`) + this.lines.lineOf(state));
    }
    return [...texts.values()].reduce((sum, text) => sum + text.length, 0) > mostBytes ? undefined : texts;
  }

  private waitForTopic(shard: number): false {
    const { snapshots } = this.context;
    void snapshots.lookUp(shard);
    if (!snapshots.problem) return false;
    throw new Fault(
      snapshots.problem.code,
      `${this.spec.outputTopic} has more state per series than a checkpoint holds, so it needs ${snapshots.topic}. ` +
        snapshots.problem.message,
    );
  }

  private append(place: SnapshotPlace, generation: number, isGone: boolean, outbox: Outbox): void {
    const { table, context } = this;
    const lineCount = (this.chain?.lineCount ?? Infinity) + table.changed.size + LINES_PER_CHUNK;
    const chain =
      isGone || lineCount > MOST_LINES_PER_GROUP * (table.groups.size + LINES_PER_CHUNK) ? undefined : this.chain;
    const { id, partition, fromOffset } = chain?.address ?? {
      id: (context.bounds ? BACKFILL_ID_PREFIX : '') + randomBytes(8).toString('hex'),
      partition: place.partition,
      fromOffset: place.endOffset,
    };
    let chunkCount = chain?.address.chunkCount ?? 0;
    const parts = this.partsOf(chain ? table.changed : table.groups.values(), chain === undefined);
    for (const payload of payloadsOf(parts, context.limits.chunkBytes)) {
      const key = chunkKey({ topic: this.spec.sourceTopic, id, index: chunkCount++ });
      outbox.add({
        topic: context.snapshots.topic,
        partition,
        key: Buffer.from(key),
        value: encodeChunk(key, payload),
      });
    }
    const address = { id, partition, fromOffset, chunkCount, generation, takenAtMs: context.clock.nowMs() };
    this.chain = { address, topicId: place.topicId, lineCount: chain ? lineCount : table.groups.size };
    this.loggedFields = this.fieldsLine;
    table.changed.clear();
  }

  private *partsOf(states: Iterable<GroupState>, isWhole: boolean): Generator<OutgoingPart> {
    let lines = isWhole || this.fieldsLine !== this.loggedFields ? [this.fieldsLine] : [];
    for (const state of states) {
      if (lines.push(this.lines.lineOf(state)) < LINES_PER_PART) continue;
      yield { kind: PartKind.Lines, text: lines.join('\n'), numbers: [] };
      lines = [];
    }
    yield { kind: PartKind.Lines, text: lines.join('\n'), numbers: [] };
  }
}
