import type { PartitionState } from '../aggregation/partition-state';
import type { SnapshotAddress, SnapshotPointer } from '../aggregation/progress';
import type { WindowCloser } from '../aggregation/window-closer';
import type { WindowWriter } from '../aggregation/window-writer';
import type { StoredField } from '../windows/field-layout';
import { partsOfTrack, savedBytesOfTrack, trackLoader } from './tracks';
import type { GroupLabel } from '../columns';
import type { WindowGrid } from '../time/window-grid';
import type { Accumulator } from '../windows/accumulator';
import type { WindowStore } from '../windows/window-store';
import { counted, SeriesLoader, type SavedField } from './load';
import { PartKind, type OutgoingPart, type StoredPart } from './part';
import { partsOf, savedBytesOf } from './save';

/** By partition, what a snapshot holds of it. */
export type Coverage = ReadonlyMap<number, Omit<SnapshotPointer, 'address'>>;

/** One output's open windows, as snapshots see them. */
export class WindowState {
  constructor(
    private readonly grid: WindowGrid,
    private readonly store: WindowStore,
    /** By partition, with holes for those of other tasks. */
    private readonly partitions: readonly PartitionState[],
    private readonly closer: WindowCloser,
    private readonly writer: WindowWriter,
  ) {}

  get fields(): readonly StoredField[] {
    return this.store.layout.stored.filter((field) => field !== undefined);
  }

  /** The snapshots that a restart would load. There are several only after a regrouping. */
  get addresses(): SnapshotAddress[] {
    const pointers = this.partitions.flatMap((state) => (this.isOfUse(state.snapshot) ? state.snapshot : []));
    return [...new Map(pointers.map(({ address }) => [address.id, address])).values()];
  }

  /** Whether a restart would have to read any record again. */
  get hasUnsaved(): boolean {
    return this.partitions.some(
      ({ snapshot, position }, partition) =>
        this.store.heldCountOf(partition) > 0 && !(this.isOfUse(snapshot) && snapshot.offset === position),
    );
  }

  /** Until it is set back, no window closes. The caller sees to it that no record is taken either. */
  set isFrozen(isFrozen: boolean) {
    this.closer.isSuspended = isFrozen;
  }

  /** Roughly what `save` would give. */
  measure(): { wholeBytes: number; changedBytes: number } {
    let [wholeBytes, changedBytes] = [0, 0];
    const { onlyGrows } = this;
    for (const pane of this.store.panes) {
      for (const { track } of this.store.tracking ? pane.groups.values() : []) {
        const bytes = track ? savedBytesOfTrack(track) : 0;
        wholeBytes += bytes;
        if (!track?.isSaved) changedBytes += bytes;
      }
      for (const accumulator of pane.accumulators) {
        wholeBytes += savedBytesOf(accumulator, false);
        if (accumulator.savedCount < accumulator.count) changedBytes += savedBytesOf(accumulator, onlyGrows);
      }
    }
    return { wholeBytes, changedBytes };
  }

  /** Of a snapshot that is taken now. */
  coverage(): Coverage {
    const coverage = new Map<number, Omit<SnapshotPointer, 'address'>>();
    this.partitions.forEach(({ position, replayLog }, partition) => {
      if (this.store.heldCountOf(partition) === 0) return;
      coverage.set(partition, { offset: position, endMs: this.grid.paneEndMs(replayLog.newestStartMs) });
    });
    return coverage;
  }

  /** Gives all, or what has changed since it was last called. Nothing may change until the last part has been taken. */
  *save(isWhole: boolean, textOf: (group: GroupLabel) => string): Generator<OutgoingPart> {
    for (const partition of this.coverage().keys()) {
      const marks = this.partitions[partition].replayLog.saveMarks();
      yield { kind: PartKind.Marks, numbers: [[partition, this.writer.firstNewMs], marks] };
    }
    const onlyNewRows = !isWhole && this.onlyGrows;
    for (const { startMs, accumulators } of this.store.panes) {
      for (const accumulator of accumulators) {
        if (!isWhole && accumulator.savedCount === accumulator.count) continue;
        const label = accumulator.group ? textOf(accumulator.group) : '';
        yield* partsOf(accumulator, startMs, label, onlyNewRows);
        const { track, next } = accumulator;
        if (track && (isWhole ? !next : !track.isSaved)) yield* partsOfTrack(track, this.store.layout.tracked);
      }
    }
  }

  /** All of a snapshot's chunks are committed, so checkpoints may point to it. */
  onSaved(address: SnapshotAddress, coverage: Coverage): void {
    this.partitions.forEach((state, partition) => {
      const covered = coverage.get(partition);
      state.snapshot = covered && { ...covered, address };
    });
  }

  /**
   * Gives what takes the parts that follow a header with these fields. It leaves out the panes that have closed since,
   * and the partitions that don't point to the snapshot.
   */
  loader(id: string, fields: readonly SavedField[], groupOf: (text: string) => GroupLabel): (part: StoredPart) => void {
    const { grid, store, writer } = this;
    const series = new SeriesLoader(fields, this.fields);
    const loadTrack = trackLoader(store.layout.tracked);
    const stateOf = (partition: number): PartitionState | undefined =>
      this.partitions[partition]?.snapshot?.address.id === id ? this.partitions[partition] : undefined;
    let accumulator: Accumulator | undefined;
    return (part) => {
      if (part.kind === PartKind.Marks) {
        const [partition, firstNewMs] = part.numbers;
        const state = stateOf(partition);
        state?.replayLog.loadMarks(part.numbers.subarray(2), grid.paneStartMs(state.floorMs), state.replayFromOffset);
        writer.firstNewMs = Math.min(writer.firstNewMs, firstNewMs);
      } else if (part.kind === PartKind.Series) {
        const [startMs, partition, count, savedWidth, onlyNewRows, extraCount = 0] = part.numbers;
        accumulator = undefined;
        if (grid.paneEndMs(startMs) <= (stateOf(partition)?.floorMs ?? Infinity)) return;
        const group = part.text === '' ? undefined : groupOf(part.text);
        if (startMs < (store.series?.find(group)?.closedToMs ?? -Infinity)) return;
        const width = series.widthOf(0, savedWidth);
        accumulator = store.restore(
          startMs,
          partition,
          group,
          { count: counted(count), extraCount: counted(extraCount) },
          width,
        );
        if (!onlyNewRows && accumulator.savedCount > 0) accumulator.empty(width);
        accumulator.savedCount = count;
      } else if (part.kind === PartKind.Track || part.kind === PartKind.Timeline) {
        if (accumulator?.track) loadTrack(accumulator.track, part);
      } else if (accumulator) series.fill(accumulator, part);
    };
  }

  /** Drops what has been loaded, so that the replay begins at the oldest open record. */
  forgetSnapshots(): void {
    this.store.discard();
    this.writer.firstNewMs = Infinity;
    this.partitions.forEach((state) => state.forgetSnapshot());
  }

  /** Exact samples are never changed, so only their new rows need saving. */
  private get onlyGrows(): boolean {
    return this.store.storage === 'samples' && !this.store.layout.arrayStorages.includes('moments');
  }

  private isOfUse(pointer: SnapshotPointer | undefined): pointer is SnapshotPointer {
    return pointer !== undefined && pointer.endMs > this.store.nextStartMs;
  }
}
