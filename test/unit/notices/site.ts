import type { NoticeCode } from '../../../src/core/notices/notice';
import type { Retention } from '../../../src/ports/cluster';
import type { Worker } from '../../../src/pipeline/worker/worker';
import type { Rule } from '../../../src/plan/rule';
import { ruleWith, World, type WorkerSetup } from '../../simulation/world';

export const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];

export interface Sending {
  readonly partition?: number;
  readonly atMs?: number;
  readonly key?: string;
}

/** Simulated workers on topics of JSON without subjects. */
export class Site {
  readonly world = new World(1);
  readonly retentions = new Map<string, Retention>();
  private readonly fingerprints = new Map<Worker, string | undefined>();

  get nowMs() {
    return this.world.time.nowMs();
  }

  topic(name = 'source-0', partitionCount = 1) {
    this.world.kafka.createTopic(name, partitionCount);
    return (value: object | string | null, { partition = 0, atMs = this.nowMs, key }: Sending = {}) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      this.world.kafka.topics.get(name)?.logs[partition].push({
        record: {
          key: key === undefined ? null : Buffer.from(key),
          value: value === null ? null : Buffer.from(text),
          timestampMs: atMs,
        },
      });
    };
  }

  /** A fingerprint of null is that of a release which tells none. */
  start(
    rules: Partial<Rule> | Partial<Rule>[] = {},
    fingerprint: string | null = 'a',
    setup: Partial<WorkerSetup> = {},
  ) {
    const { worker } = this.world.startWorker({
      rules: [rules].flat().map((rule) => ruleWith({ excludedFieldNames: [], ...rule })),
      rulesFingerprint: fingerprint ?? 'a',
      ...setup,
      answers: {
        retentionOf: async (names) => new Map([...this.retentions].filter(([name]) => names.includes(name))),
        consumerGroupMembers: async () =>
          this.world.workers.map(({ worker: member }) => ({
            ...{ memberId: member.name, worker: member.name, host: 'host' },
            rulesFingerprint: this.fingerprints.get(member),
            shards: member['shards']?.ids ?? [],
          })),
        ...setup.answers,
      },
    });
    this.fingerprints.set(worker, fingerprint ?? undefined);
    return worker;
  }

  /** Calls `each` ten times a second. */
  async run(seconds: number, each: (tenth: number) => void = () => undefined) {
    for (let tenth = 0; tenth < 10 * seconds; tenth++) {
      each(tenth);
      await this.world.time.runFor(100);
    }
  }

  async stop(worker: Worker) {
    worker.stop();
    await this.run(2);
  }

  /** What the running workers show of the topic at present. */
  shown(topic = 'source-0'): NoticeCode[] {
    const notices = this.world.workers.flatMap(({ worker }) => [
      ...worker.noticesOf(topic),
      ...[...worker.ownTasks()].flatMap((view) => (view.topic === topic ? view.notices : [])),
    ]);
    return [...new Set(notices.map((notice) => notice.code))].sort();
  }

  logged(code?: NoticeCode): string[] {
    return this.world.logs
      .filter((entry) => entry.source === 'notice' && (code === undefined || entry.details?.code === code))
      .map((entry) => entry.message);
  }
}
