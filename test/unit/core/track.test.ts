import { ByteCounter } from '../../../src/core/byte-counter';
import type { Columns, MeasuredField } from '../../../src/core/columns';
import type { Signal } from '../../../src/core/signals/signal';
import { Track, TrackedField, Tracking } from '../../../src/core/signals/track';

const signal = { kind: 'counter', maxGapMs: 1e9, operations: [] } as unknown as Signal;
const fieldOf = (slot: number, shape = 'scalar') =>
  new TrackedField({ name: `f${slot}`, shape, slot } as MeasuredField, signal, slot);
const columnsOf = (values: number[]) => ({ scalars: Float64Array.from(values), scalarSlots: values.length }) as Columns;
const range = (length: number) => Array.from({ length }, (_, index) => index);

function trackingOf(fieldCount: number): Tracking {
  const tracking = new Tracking((latestMs) => latestMs);
  tracking.setFields(range(fieldCount).map((slot) => fieldOf(slot)));
  return tracking;
}

test('an array field that is added after the last record has no element', () => {
  const tracking = trackingOf(1);
  const track = new Track(tracking, new ByteCounter());
  track.add(1, 0, columnsOf([5]), 0);
  tracking.setFields([fieldOf(0), fieldOf(0, 'array')]);
  expect([track.elementCountOf(0), track.elementCountOf(1)]).toEqual([1, 0]);
});

test.each([
  ['never', 0, 1],
  ['only once', 1, 100],
])('fields that a group sends %s take no room in its later records', (_, fullRecords, timelineCount) => {
  const [tracking, counter] = [trackingOf(100), new ByteCounter()];
  const track = new Track(tracking, counter);
  for (const index of range(500)) {
    track.add(index, 0, columnsOf(range(100).map((slot) => (slot === 7 || index < fullRecords ? index : NaN))), 0);
  }
  expect(tracking.timelineCount).toBe(timelineCount);
  expect(counter.bytes).toBeLessThan(100_000);
});

test('groups that come later take no samples from one that has kept them', () => {
  const [tracking, counter] = [trackingOf(1), new ByteCounter()];
  const track = new Track(tracking, counter);
  for (const index of range(100)) track.add(1000 * index, 0, columnsOf([index]), 0);
  range(20_000).forEach(() => new Track(tracking, counter).add(99_000, 0, columnsOf([1]), 0));
  expect(track.timelinesToSave()[0]?.[0]?.sorted()).toHaveLength(3 * 100);
  track.add(500, 0, columnsOf([0]), 0);
  expect(track.isIncomplete).toBe(false);
});
