import { statSync } from 'node:fs';
import { messageOf } from '../../core/fault';
import { listText } from '../../core/notices/wording';
import type { ReloadState } from '../../pipeline/status/views';
import type { RuleOptions, Worker } from '../../pipeline/worker/worker';
import type { PlanChanges } from '../../plan/plan-changes';
import type { Clock } from '../../ports/clock';
import type { Log, LogLevel } from '../../ports/observer';
import { noMatchMessage, plannerFor } from '../../services/source-topics';
import { redact } from '../../settings/redact';
import { checkOutputRegistry } from '../../settings/registry';
import type { Settings } from '../../settings/settings';
import { SettingsError } from '../../settings/settings-error';

const MAX_ERRORS = 20;

type Reloadable = Pick<Worker, 'lastReload' | 'changesUnder' | 'useRules'>;

/** Of `settings`, for a worker that started with `first`. */
export function ruleOptionsOf(settings: Settings, first = settings): RuleOptions {
  const { groupId } = first;
  const firstFingerprint = settings === first ? undefined : first.rulesFingerprint;
  return {
    plan: plannerFor({ ...settings, groupId }),
    noMatchMessage: noMatchMessage(settings),
    ownRules: { groupId, fingerprint: settings.rulesFingerprint, firstFingerprint },
  };
}

/** Reads a worker's config file again, and hands it the rules if all of the file is right. */
export class Reloader {
  private state: ReloadState;
  private present: Settings;

  constructor(
    private readonly file: string,
    private readonly first: Settings,
    private readonly worker: Reloadable,
    private readonly clock: Clock,
    private readonly writeLog: Log,
  ) {
    const atMs = clock.nowMs();
    const topics = { added: 0, changed: 0, removed: 0 };
    this.present = first;
    this.state = worker.lastReload = {
      file,
      trigger: 'start',
      atMs,
      errors: [],
      loadedAtMs: atMs,
      topics,
      restartNeeded: [],
    };
  }

  reload(trigger: 'file' | 'signal'): void {
    const attempt = { trigger, atMs: this.clock.nowMs() };
    try {
      this.state = { ...this.state, ...attempt, ...this.take(), errors: [], loadedAtMs: attempt.atMs };
    } catch (error) {
      const faults = error instanceof SettingsError ? error.faults : [messageOf(error)];
      const errors = faults.slice(0, MAX_ERRORS).map((fault) => redact(fault, this.first.secrets));
      if (faults.length > MAX_ERRORS) errors.push(`And ${faults.length - MAX_ERRORS} more.`);
      this.state = { ...this.state, ...attempt, errors };
      this.log('error', `${this.file} was not reloaded, and the old rules stay in force. ${errors.join(' ')}`);
    }
    this.worker.lastReload = this.state;
  }

  private take(): Pick<ReloadState, 'topics' | 'restartNeeded'> {
    const { first, worker } = this;
    const next = this.read();
    const options = ruleOptionsOf(next, first);
    const changes = worker.changesUnder(options.plan);
    // At a start such topics are held, since there is nothing better. Here there is.
    if (changes.newFaults.length > 0) throw new SettingsError(changes.newFaults);
    worker.useRules(options);
    this.log('info', `Reloaded ${this.file}. ${changesText(changes)}`);
    if (changes.formerOutputs.length > 0) {
      const cure = 'Unless that is meant, add them to excluded_topics.';
      this.log('warn', `Former outputs are now read as sources: ${listText(changes.formerOutputs)}. ${cure}`);
    }
    for (const notice of next.notices) if (!this.present.notices.includes(notice)) this.log('info', notice);
    this.present = next;
    const digests = [...next.loading.workerDigests];
    const restartNeeded = digests
      .filter(([key, digest]) => first.loading.workerDigests.get(key) !== digest)
      .map(([key]) => key);
    if (restartNeeded.length > 0) {
      this.log(
        'warn',
        `These settings have changed, and take effect only after a restart: ${restartNeeded.join(', ')}.`,
      );
    }
    const { added, changed, removed } = changes;
    return { restartNeeded, topics: { added: added.length, changed: changed.length, removed: removed.length } };
  }

  private read(): Settings {
    // Opening a pipe again would block the worker until somebody wrote to it.
    const stats = statSync(this.file, { throwIfNoEntry: false });
    if (stats && !stats.isFile())
      throw new Error('It is no regular file, so it can be read only once. Restart the worker.');
    const next = this.first.loading.again();
    if (next.loading.isEmpty && !this.present.loading.isEmpty) {
      throw new Error('It holds no settings, as while it is being written. To run without any, restart the worker.');
    }
    checkOutputRegistry({ ...this.first, rules: next.rules });
    return next;
  }

  private log(level: LogLevel, message: string): void {
    this.writeLog({ level, source: 'reload', message });
  }
}

function changesText({ added, changed, removed }: PlanChanges): string {
  const lists = Object.entries({ Starting: added, Restarting: changed, Stopping: removed });
  const sentences = lists.flatMap(([verb, topics]) => (topics.length > 0 ? `${verb} ${listText(topics)}.` : []));
  return sentences.join(' ') || "No topic's plan has changed.";
}
