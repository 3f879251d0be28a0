import type { Finding, Notice } from '../../core/notices/notice';
import { TopicDecoder } from '../../formats/input/topic-decoder';
import { fitNames, isSameName, setNamesOf, type NameFit } from '../../plan/notices/field-names';
import type { TopicPlan } from '../../plan/rule';
import type { StatusNote } from '../../storage/status/note';
import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { takesSnapshots } from '../snapshots/output-snapshots';
import type { Task } from '../task/task';
import { NoticeBoard } from './notice-board';
import { OutputChecks, type Look } from './output-checks';
import type { Retentions } from './retentions';

/** JSON shows a rare field late, so what an earlier run saw holds until this one has read as many records. */
const RECORDS_TO_SHOW_ALL_FIELDS = 10_000;

/** The checks of one task, for as long as this worker owns it. */
export class TaskChecks {
  /** With those that it shares with other topics. */
  notices: readonly Notice[] = [];
  /** Grows when a note is due: other workers go by it. */
  revision = 0;
  nameFits: readonly NameFit[];
  rowKeys: StatusNote['rowKeys'] = undefined;
  hasAskedForSubject = false;
  private readonly board: NoticeBoard<Finding>;
  private task: Task | undefined = undefined;
  private outputs: OutputChecks[] = [];
  private shown: { readonly revision: number; readonly fits: readonly NameFit[] } | undefined = undefined;
  private signature = '';

  /** `earlierFits` are those of the last owner's note. */
  constructor(
    private readonly supervisor: TaskSupervisor,
    private earlierFits: readonly NameFit[],
    log: (finding: Finding) => void,
    private readonly context: Omit<WorkerContext, 'notices'>,
  ) {
    this.nameFits = earlierFits;
    this.board = new NoticeBoard(log);
  }

  check(plan: TopicPlan, shared: readonly Finding[], retentions: Retentions, nowMs: number, isLast: boolean): void {
    const { run } = this.supervisor;
    if (run && run.task !== this.task) {
      this.task = run.task;
      this.outputs = run.task.processor.channels.map((_, index) => new OutputChecks(run.task, index));
      if (this.shown) this.earlierFits = this.nameFits;
      this.shown = undefined;
    }
    this.nameFits = this.fitNames(plan);
    const isBackfill = this.context.bounds !== undefined;
    const caughtUp = run && this.supervisor.watch.lagOf(run.checkpoint.partitions) === 0 ? run.checkpoint : undefined;
    const look: Look = {
      nowMs,
      caughtUp,
      retentions,
      isBackfill,
      nameFits: this.nameFits,
      peers: this.peers(),
      outputs: plan.outputs,
      snapshotProblemOf: (spec) => (takesSnapshots(spec, this.context) ? this.context.snapshots.problem : undefined),
    };
    // A held topic keeps the notices that it had.
    if (run)
      this.board.update(
        this.outputs.flatMap((output) => output.check(look)),
        nowMs,
        isLast,
      );
    else [this.task, this.outputs] = [undefined, []];
    this.rowKeys = run &&
      look.peers && {
        generation: run.layout.generation,
        partitions: run.task.partitions.map((partition) => partition.id),
        outputs: this.outputs.map(({ spec, rowKeys }) => ({ topic: spec.outputTopic, keys: rowKeys })),
      };
    const findings = [...this.board.shown, ...shared];
    this.notices = findings.map(({ code, message }) => ({ code, message }));
    const signature = [
      ...findings.map(({ code, subject }) => code + subject),
      ...this.nameFits.map(({ fit }) => fit),
      ...(this.rowKeys?.outputs.map(({ keys }) => keys.length) ?? []),
    ].join();
    if (signature !== this.signature) this.revision++;
    this.signature = signature;
  }

  /** For a topic that has shown no fields. Whatever is wrong with the subject is reported when a record needs it. */
  async askForSubject({ topic, outputs }: TopicPlan): Promise<void> {
    this.hasAskedForSubject = true;
    try {
      const schema = await this.context.sourceRegistry.latest(`${topic}-value`);
      if (!schema) return;
      const decoder = new TopicDecoder(topic, outputs, []);
      decoder.declareSchema(schema);
      this.earlierFits = fitNames(outputs, decoder.sourceFields());
    } catch {
      // The topic goes on counting as one whose fields are unknown.
    }
  }

  private fitNames({ outputs }: TopicPlan): readonly NameFit[] {
    const names = outputs.flatMap(setNamesOf);
    if (names.length === 0) return [];
    const processor = this.task?.processor;
    if (processor && processor.decoder.revision !== this.shown?.revision) {
      const { decoder } = processor;
      this.shown = { revision: decoder.revision, fits: fitNames(outputs, decoder.sourceFields()) };
    }
    if ((processor?.aggregations[0].evidence.recordCount ?? 0) >= RECORDS_TO_SHOW_ALL_FIELDS) this.earlierFits = [];
    const earlier = this.earlierFits.filter((fit) => names.some((name) => isSameName(name, fit)));
    if (!this.shown?.fits.length) return earlier;
    return this.shown.fits.map((fit) => earlier.find((old) => old.fit === 'exact' && isSameName(old, fit)) ?? fit);
  }

  private peers(): StatusNote[] | undefined {
    const { topic, taskIndex, run } = this.supervisor;
    if (!run || run.layout.taskCount === 1) return undefined;
    const { taskCount, generation } = run.layout;
    return Array.from({ length: taskCount }, (_, other) => other)
      .flatMap((other) => (other === taskIndex ? [] : (this.context.feed.table.noteOf(topic, other) ?? [])))
      .filter((note) => note.rowKeys?.generation === generation);
  }
}
