import { SAMPLE_CELLS } from '../signals/timeline';
import type { Track, TrackedField } from '../signals/track';
import { PartKind, type OutgoingPart, type StoredPart } from './part';

export const TIMELINE_PART_BYTES = 60;

export function savedBytesOfTrack(track: Track): number {
  if (track.rowValueCount > 0)
    return track.timelineCount * TIMELINE_PART_BYTES + 8 * SAMPLE_CELLS * track.rowValueCount;
  return track
    .timelinesToSave()
    .flat()
    .reduce((sum, one) => sum + (one ? TIMELINE_PART_BYTES + one.savedBytes : 0), 0);
}

/** The parts of a track, which follow those of one of its accumulators. From then on it counts as saved. */
export function* partsOfTrack(track: Track, fields: readonly TrackedField[]): Generator<OutgoingPart> {
  yield { kind: PartKind.Track, numbers: [[track.lastMs, track.partition, Number(track.isIncomplete)]] };
  for (const [index, elements = []] of track.timelinesToSave().entries()) {
    for (const [element, timeline] of elements.entries()) {
      // The last element is saved even without a sample, since it gives the array's length.
      if (!timeline && element < elements.length - 1) continue;
      const { numbers = [], texts = [] } = timeline?.save(fields[index].signal) ?? {};
      yield {
        kind: PartKind.Timeline,
        text: JSON.stringify([fields[index].key, ...texts]),
        numbers: [[element], numbers],
      };
    }
  }
  track.isSaved = true;
}

/** Gives what takes a track's parts. Fields go by their keys, since their order differs between runs. */
export function trackLoader(fields: readonly TrackedField[]): (track: Track, part: StoredPart) => void {
  const indexes = new Map(fields.map(({ key }, index) => [key, index]));
  return (track, { kind, text, numbers }) => {
    if (kind === PartKind.Track) {
      [track.lastMs, track.partition, track.isIncomplete] = [numbers[0], numbers[1], numbers[2] === 1];
      return;
    }
    const [key, ...texts] = JSON.parse(text) as string[];
    const index = indexes.get(key);
    if (index === undefined) return;
    for (const state of texts) fields[index].signal.names.codeOf(state);
    if (numbers.length > 1) track.timelineAt(index, numbers[0]).load(numbers.subarray(1));
    else track.widen(index, numbers[0] + 1);
  };
}
