import { isDeepStrictEqual } from 'node:util';
import { Fault } from '../../core/fault';
import { changesBetween, type PlanChanges } from '../../plan/plan-changes';
import type { TopicPlan } from '../../plan/rule';
import type { LiveTopic } from '../restore/layout';
import type { Clock } from '../../ports/clock';
import { retry, retryWhile } from '../../ports/retry';
import type { Cluster, NewTopic } from '../../ports/cluster';

/** A new topic takes a moment to reach the metadata of every broker, and much longer among thousands of new ones. */
const UNTIL_VISIBLE = retryWhile(
  { firstMs: 100, longestMs: 1000 },
  (fault, failures) => fault.code === 'waiting' && failures < 30,
);

/** An entry is replaced, never changed, so a change shows as a new identity. */
export interface CatalogEntry extends LiveTopic {
  /** The id that the topic had before it was recreated. */
  readonly formerId: string | undefined;
  readonly presence: 'present' | 'missing' | 'denied';
}

export type PlanTopics = (topicNames: readonly string[]) => Map<string, TopicPlan>;

/** Which topics there are, and what is to be done with each. */
export class TopicCatalog {
  readonly entries = new Map<string, CatalogEntry>();
  /** Grows with each change of `entries`. */
  revision = 0;
  private partitionCounts = new Map<string, number>();
  private plannedNames = new Set<string>();
  private plans = new Map<string, TopicPlan>();
  private readonly creations = new Map<string, Promise<number>>();
  private running: Promise<unknown> = Promise.resolve();
  private queued: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly clock: Clock,
    private plan: PlanTopics,
    /** A topic that is gone stays listed for as long as this says that it is in use. */
    private readonly isInUse: (topic: string) => boolean,
  ) {}

  /** Resolves after a look at the cluster that began after the call. Calls made meanwhile share one. */
  refresh(): Promise<void> {
    if (this.queued) return this.queued;
    const look = this.running.then(() => {
      this.queued = undefined;
      return this.look();
    });
    this.running = look.catch(() => undefined);
    return (this.queued = look);
  }

  /** What another planner would make of the topics that were last seen. */
  changesUnder(plan: PlanTopics): PlanChanges {
    return changesBetween(this.plans, plan([...this.plannedNames]));
  }

  /** The entries follow at the next refresh. */
  replan(plan: PlanTopics): void {
    this.plan = plan;
    this.plans = plan([...this.plannedNames]);
  }

  partitionCountOf(topic: string): number | undefined {
    return this.partitionCounts.get(topic);
  }

  /** Gives the partition count. A topic that exists is never created, so that needs no rights. */
  ensureTopic(topic: NewTopic): Promise<number> {
    const known = this.partitionCounts.get(topic.name);
    if (known !== undefined) return Promise.resolve(known);
    const creation =
      this.creations.get(topic.name) ?? this.create(topic).finally(() => this.creations.delete(topic.name));
    this.creations.set(topic.name, creation);
    return creation;
  }

  private async create(topic: NewTopic): Promise<number> {
    await this.cluster.createTopic(topic);
    return retry(UNTIL_VISIBLE, this.clock, async () => {
      const found = (await this.cluster.describeTopics([topic.name])).get(topic.name);
      if (found === 'denied') {
        throw new Fault(
          'not_authorized',
          `The topic ${topic.name} was created but can't be seen. Grant Describe on it.`,
        );
      }
      if (typeof found !== 'object') {
        throw new Fault(
          'waiting',
          `The topic ${topic.name} was created, but the brokers don't show it yet. Check their load.`,
        );
      }
      this.partitionCounts.set(topic.name, found.partitionCount);
      return found.partitionCount;
    });
  }

  private async look(): Promise<void> {
    this.partitionCounts = await this.cluster.listTopics();
    const names = [...this.partitionCounts.keys()];
    if (names.length !== this.plannedNames.size || names.some((name) => !this.plannedNames.has(name))) {
      this.plannedNames = new Set(names);
      this.plans = this.plan(names);
    }
    const { plans } = this;
    const topics = new Set([...plans.keys(), ...this.entries.keys()]);
    const descriptions = await this.cluster.describeTopics([...topics]);
    for (const topic of topics) {
      const [found, old] = [descriptions.get(topic), this.entries.get(topic)];
      const planned = plans.get(topic);
      const plan = old && (!planned || isDeepStrictEqual(old.plan, planned)) ? old.plan : planned;
      if (planned && plan) plans.set(topic, plan);
      if (found === undefined || plan === undefined) continue;
      // A topic that is listed, and has no plan, has been left out by the rules.
      if (!planned && (this.plannedNames.has(topic) || !this.isInUse(topic))) this.set(topic, undefined);
      else if (typeof found === 'object') {
        // A broker that is behind may still tell of the topic's predecessor, or not know of new partitions.
        if (found.id !== undefined && found.id === old?.formerId) continue;
        const id = found.id ?? old?.id;
        const isSameLog = old !== undefined && id !== undefined && old.id === id;
        const partitionCount = Math.max(found.partitionCount, isSameLog ? old.partitionCount : 0);
        this.set(topic, {
          plan,
          id,
          formerId: isSameLog ? old.formerId : old?.id,
          partitionCount,
          presence: 'present',
        });
      } else if (old) this.set(topic, { ...old, presence: found });
    }
  }

  private set(topic: string, entry: CatalogEntry | undefined): void {
    const old = this.entries.get(topic);
    const keys = ['plan', 'id', 'partitionCount', 'presence'] as const;
    if (keys.every((key) => old?.[key] === entry?.[key])) return;
    if (entry) this.entries.set(topic, entry);
    else this.entries.delete(topic);
    this.revision++;
  }
}
