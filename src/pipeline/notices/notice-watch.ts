import { asFault } from '../../core/fault';
import type { Finding, Notice } from '../../core/notices/notice';
import type { NameFit } from '../../plan/notices/field-names';
import { RuleChecks, type SharedFinding } from '../../plan/notices/rule-checks';
import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { TaskChecks } from './task-checks';
import { Members, type OwnRules } from './members';
import { MissingState } from './missing-state';
import { NoticeBoard } from './notice-board';
import { Retentions } from './retentions';

/** Rounds grow rarer with the number of tasks, which bounds what they cost a second. */
const [SHORTEST_ROUND_MS, ROUND_MS_PER_TASK] = [1000, 4];
/** With thousands of topics a round takes several ticks, so that none is long. */
const TASKS_PER_TICK = 100;

/** Finds a worker's notices, in rounds over its tasks. It only reads what the pipeline keeps anyway. */
export class NoticeWatch {
  readonly missingState: MissingState | undefined;
  readonly members: Members | undefined;
  private readonly retentions: Retentions;
  private readonly board = new NoticeBoard<SharedFinding>((finding) =>
    this.log(finding, finding.topics.length === 1 ? finding.topics[0] : undefined),
  );
  private readonly checks = new WeakMap<TaskSupervisor, TaskChecks>();
  private rules: { readonly revision: number; readonly checks: RuleChecks } | undefined = undefined;
  private sharedByTopic = new Map<string, SharedFinding[]>();
  private unchecked: TaskSupervisor[] = [];
  private roundAtMs = 0;
  private isAskingForSubject = false;

  /** A backfill has no `own`: it is in no consumer group. */
  constructor(
    own: OwnRules | undefined,
    discoveryIntervalMs: number,
    private readonly supervisors: () => TaskSupervisor[],
    private readonly context: Omit<WorkerContext, 'notices'>,
  ) {
    this.members = own && new Members(own, discoveryIntervalMs, context);
    this.missingState = own && new MissingState(own.groupId, context);
    this.retentions = new Retentions(context.cluster);
  }

  /** Those that need no owner. */
  sharedOf(topic: string): Notice[] {
    return (this.sharedByTopic.get(topic) ?? []).map(({ code, message }) => ({ code, message }));
  }

  checksOf(supervisor: TaskSupervisor): TaskChecks {
    const { topic, taskIndex } = supervisor;
    let checks = this.checks.get(supervisor);
    if (!checks) {
      const note = this.context.feed.table.noteOf(topic, taskIndex);
      this.missingState?.restore(topic, note?.missingState);
      checks = new TaskChecks(supervisor, note?.nameFits ?? [], (finding) => this.log(finding, topic), this.context);
      this.checks.set(supervisor, checks);
    }
    return checks;
  }

  readonly tick = (): void => {
    const nowMs = this.context.clock.nowMs();
    this.guarded(() => {
      if (this.unchecked.length === 0 && nowMs >= this.roundAtMs) {
        this.unchecked = this.supervisors();
        this.roundAtMs = nowMs + Math.max(SHORTEST_ROUND_MS, ROUND_MS_PER_TASK * this.unchecked.length);
        this.checkShared(this.unchecked, nowMs, false);
      }
      for (const supervisor of this.unchecked.splice(-TASKS_PER_TICK)) this.checkTask(supervisor, nowMs, false);
      // With many topics, one request serves a whole round.
      if (this.unchecked.length === 0) void this.retentions.refresh(nowMs);
    });
  };

  /** A backfill may be over before any finding has lasted. */
  async finish(): Promise<void> {
    const nowMs = this.context.clock.nowMs();
    const checkTasks = (): void => this.supervisors().forEach((supervisor) => this.checkTask(supervisor, nowMs, true));
    this.guarded(checkTasks);
    await this.retentions.refresh(nowMs);
    this.guarded(checkTasks);
    this.guarded(() => this.checkShared(this.supervisors(), nowMs, true));
  }

  private checkShared(supervisors: readonly TaskSupervisor[], nowMs: number, isLast: boolean): void {
    const { catalog } = this.context;
    if (this.rules?.revision !== catalog.revision) {
      const plans = [...catalog.entries.values()].map((entry) => entry.plan);
      this.rules = { revision: catalog.revision, checks: new RuleChecks(plans) };
    }
    const own = new Map(
      supervisors.map((supervisor) => [`${supervisor.topic}/${supervisor.taskIndex}`, this.checks.get(supervisor)]),
    );
    const findings = [
      ...this.rules.checks.check((topic) => this.fitsOf(topic, own)),
      ...(this.missingState?.check(nowMs) ?? []),
      ...(this.members?.check(nowMs) ?? []).flatMap((finding) => this.withoutMuted(finding)),
    ];
    this.board.update(findings, nowMs, isLast);
    this.sharedByTopic = new Map();
    for (const finding of this.board.shown) {
      for (const topic of finding.topics) {
        if (!this.sharedByTopic.get(topic)?.push(finding)) this.sharedByTopic.set(topic, [finding]);
      }
    }
  }

  /** The best fits come first, since any task may have seen a field. */
  private fitsOf(topic: string, own: ReadonlyMap<string, TaskChecks | undefined>): NameFit[] | undefined {
    const { table } = this.context.feed;
    const fits: NameFit[] = [];
    for (let taskIndex = table.taskCountOf(topic) - 1; taskIndex >= 0; taskIndex--) {
      const known = own.get(`${topic}/${taskIndex}`)?.nameFits ?? table.noteOf(topic, taskIndex)?.nameFits;
      if (!known) return undefined;
      fits.push(...known);
    }
    return fits.sort((a, b) => Number(a.fit === 'none') - Number(b.fit === 'none'));
  }

  private withoutMuted(finding: SharedFinding): SharedFinding[] {
    const { entries } = this.context.catalog;
    const topics = finding.topics.filter((topic) =>
      entries.get(topic)?.plan.outputs.some((spec) => !spec.mutedNotices.includes(finding.code)),
    );
    return topics.length === 0 && finding.topics.length > 0 ? [] : [{ ...finding, topics }];
  }

  private checkTask(supervisor: TaskSupervisor, nowMs: number, isLast: boolean): void {
    const { topic } = supervisor;
    const plan = this.context.catalog.entries.get(topic)?.plan;
    if (!plan) return;
    const checks = this.checksOf(supervisor);
    checks.check(plan, this.sharedByTopic.get(topic) ?? [], this.retentions, nowMs, isLast);
    const isSilent = checks.nameFits.length === 0 && !checks.hasAskedForSubject;
    if (!isSilent || !this.rules?.checks.isInDoubt || this.isAskingForSubject) return;
    this.isAskingForSubject = true;
    void checks.askForSubject(plan).then(() => (this.isAskingForSubject = false));
  }

  private log({ code, message }: Finding, topic: string | undefined): void {
    this.context.observer.log({ level: 'warn', source: 'notice', topic, message, details: { code } });
  }

  /** Looking must never bring the worker down. */
  private guarded(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.context.observer.log({ level: 'error', source: 'notice', message: asFault(error).message, error });
    }
  }
}
