import { sumLedgers } from '../../../src/core/ledger';
import type { Rule } from '../../../src/plan/rule';
import { Source, type Sending } from '../../simulation/source';
import { checkpointsOf, latestCheckpoints, rowsOf } from '../../simulation/verdict';
import { ruleWith, START_MS, World, type WorkerSetup } from '../../simulation/world';

export const PAST_MS = START_MS - 3_600_000;

/** A rule whose output is named by its window, and whose windows only records close. */
export function sized(seconds: number, changes: Partial<Rule> = {}): Partial<Rule> {
  return { topicRenameFormat: `out-${seconds}`, windowSizeMs: 1000 * seconds, idleTimeoutMs: 3_600_000, ...changes };
}

/** One source topic in a simulated world. Times are in seconds of an hour ago. */
export class Scene {
  readonly world = new World(1);
  readonly kafka = this.world.kafka;
  readonly source: Source;

  constructor(partitionCount = 1) {
    this.source = new Source(this.world, 'source-0', partitionCount);
  }

  /** Each second, one reading for each partition. */
  fill(fromSecond: number, toSecond: number, sending: (stamp: number) => Sending = () => ({})) {
    for (let second = fromSecond; second < toSecond; second++) {
      const stamp = PAST_MS + 1000 * second;
      this.source.logs.forEach((_, partition) =>
        this.source.send({ stamp, sensor: `s${partition}`, x: second, channels: [] }, { partition, ...sending(stamp) }),
      );
    }
  }

  async run(rules: Partial<Rule>[], durationMs = 6000, setup: Partial<WorkerSetup> = {}) {
    const { worker } = this.world.startWorker({ rules: rules.map(ruleWith), ...setup });
    await this.world.time.runFor(durationMs);
    return worker;
  }

  async runAndStop(rules: Partial<Rule>[], durationMs?: number) {
    const worker = await this.run(rules, durationMs);
    worker.stop();
    await this.world.time.runFor(1000);
    return worker;
  }

  /** Each row as `start: count`. */
  rows(output: string) {
    return rowsOf(this.world, output).map((row) => {
      const start = Number(row.time) - Number(row.window_size) / 2 - PAST_MS / 1000;
      return `${start}: ${row.count}${row.isIncomplete ? ' incomplete' : ''}`;
    });
  }

  get partitions() {
    return latestCheckpoints(checkpointsOf(this.world, this.source.topic)).flatMap((each) => each.partitions);
  }

  ledger(output = 0) {
    return sumLedgers(this.partitions.map((each) => each.outputs[output].ledger));
  }

  logged(level: string) {
    return this.world.logs.filter((entry) => entry.level === level).map((entry) => entry.message);
  }
}
