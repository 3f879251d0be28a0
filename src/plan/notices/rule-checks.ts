import type { Finding } from '../../core/notices/notice';
import type { OutputSpec } from '../../core/output-spec';
import { didYouMean } from '../../core/text/suggest';
import { overrideOf } from '../effective-settings';
import type { TopicPlan } from '../rule';
import { effectText, isSameName, setNamesOf, settingText, type NameFit, type SetName } from './field-names';

/** Topics show their fields one by one, and other workers tell of theirs a little later. */
const NAME_PATIENCE_MS = 10_000;

/** A finding that several topics share. */
export interface SharedFinding extends Finding {
  readonly topics: readonly string[];
}

/** Absent where nobody has looked yet, and empty for a topic that has shown no fields. */
export type FitsOf = (topic: string) => readonly NameFit[] | undefined;

/** A name, with the topics of which one should have it. */
interface NameUse extends SetName {
  readonly ruleName: string | undefined;
  readonly topics: Set<string>;
  readonly unmutedTopics: Set<string>;
}

/** The checks of the settings against all the topics that they apply to. */
export class RuleChecks {
  /** Whether a name waits for topics that have shown no fields. */
  isInDoubt = false;
  private readonly uses = new Map<string, NameUse>();
  private readonly ambiguities = new Map<string, Set<string>>();
  private readonly unusedOverrides: SharedFinding[] = [];

  constructor(plans: Iterable<TopicPlan>) {
    for (const { topic, outputs, unusedOverrides = [] } of plans) {
      for (const spec of outputs) this.add(spec);
      for (const message of unusedOverrides) {
        this.unusedOverrides.push({
          code: 'unmatched_name',
          subject: message,
          message,
          topics: [topic],
          patienceMs: NAME_PATIENCE_MS,
        });
      }
    }
  }

  check(fitsOf: FitsOf): SharedFinding[] {
    this.isInDoubt = false;
    const findings = [...this.uses].flatMap(([subject, use]) => this.unmatched(subject, use, fitsOf) ?? []);
    for (const [message, topics] of this.ambiguities) {
      findings.push({ code: 'ambiguous_setting', subject: message, message, topics: [...topics], patienceMs: 0 });
    }
    return [...findings, ...this.unusedOverrides];
  }

  private add(spec: OutputSpec): void {
    const { sourceTopic, mutedNotices } = spec;
    for (const name of setNamesOf(spec)) {
      // A name at the top level serves all rules, so one topic of any of them may have it.
      const ruleName =
        overrideOf(spec, name) ?? (spec.inheritedSettings?.includes(name.setting) ? undefined : spec.ruleName);
      const subject = `${settingText(name, ruleName)} ${name.name}`;
      const use = this.uses.get(subject) ?? { ...name, ruleName, topics: new Set(), unmutedTopics: new Set() };
      this.uses.set(subject, use);
      use.topics.add(sourceTopic);
      if (!mutedNotices.includes('unmatched_name')) use.unmutedTopics.add(sourceTopic);
    }
    for (const message of mutedNotices.includes('ambiguous_setting') ? [] : (spec.ambiguities ?? [])) {
      this.ambiguities.set(message, (this.ambiguities.get(message) ?? new Set<string>()).add(sourceTopic));
    }
  }

  private unmatched(subject: string, use: NameUse, fitsOf: FitsOf): SharedFinding | undefined {
    if (use.unmutedTopics.size === 0) return undefined;
    const lacking: string[] = [];
    let meant: string | undefined;
    for (const topic of use.topics) {
      const fits = fitsOf(topic);
      const fit = fits?.find((each) => isSameName(each, use));
      // A near miss has its own notice.
      if (!fits || (fit && fit.fit !== 'none')) return undefined;
      if (fit) lacking.push(topic);
      meant ??= fit?.meant;
    }
    if (lacking.length === 0) return undefined;
    // A topic that is still silent may have the field, unless the name looks like a slip for another.
    if (lacking.length < use.topics.size && meant === undefined) return void (this.isInDoubt = true);
    const where = lacking.length === 1 ? lacking[0] : `any of ${lacking.length} topics, such as ${lacking[0]}`;
    return {
      code: 'unmatched_name',
      subject,
      patienceMs: NAME_PATIENCE_MS,
      topics: lacking.filter((topic) => use.unmutedTopics.has(topic)),
      message:
        `"${use.name}" in ${settingText(use, use.ruleName)} fits no field of ${where}, ${effectText(use)}.` +
        `${didYouMean(meant)} Correct it or take it out. kafkaaggregator plan lists each topic's fields.`,
    };
  }
}
