import type { Shape } from '../workloads';

/** The order in which a topic's groups send within one period. Turn `n` lies in the partition `n % partitions`. */
export interface Turns {
  readonly groups: Int32Array;
  /** How many turns the same group has had before, in this period. */
  readonly earlier: Int32Array;
}

/** A group's messages in a period. Under `heaviest` they follow Zipf's law within each partition. */
export function weightOf({ heaviest = 1, partitions }: Shape, group: number): number {
  return Math.ceil(heaviest / (Math.floor(group / partitions) + 1));
}

const known = new WeakMap<Shape, Turns>();

export function turnsOf(shape: Shape): Turns {
  let turns = known.get(shape);
  if (turns) return turns;
  const all = Array.from({ length: shape.groups }, (_, group) => {
    const weight = weightOf(shape, group);
    return Array.from({ length: weight }, (_, earlier) => ({ group, earlier, phase: (earlier + 0.5) / weight }));
  }).flat();
  // The sort is stable, so groups of one weight stay together, one for each partition.
  all.sort((one, other) => one.phase - other.phase);
  turns = { groups: Int32Array.from(all, ({ group }) => group), earlier: Int32Array.from(all, (turn) => turn.earlier) };
  known.set(shape, turns);
  return turns;
}
