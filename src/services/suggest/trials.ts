import type { Rule, TopicPlan } from '../../plan/rule';
import { ruleLinesOf, type Surroundings, trialText } from '../../plan/suggest/config-text';
import type { Line, LineValue, Proposal } from '../../plan/suggest/lines';
import type { ProposalContext } from '../../plan/suggest/propose';
import type { Settings } from '../../settings/settings';
import { plannerFor } from '../source-topics';

const MAX_REMEMBERED = 200;
/** It takes no statistics, so no field can hold the topic while its messages are only looked at. */
const PROBE: readonly Line[] = [{ key: 'excluded_field_names', value: '*', why: '' }];

/** Turns proposals into plans by way of their text, so that what is tried is what is printed. */
export class Trials {
  readonly context: Omit<ProposalContext, 'nowMs'>;
  readonly maxBufferBytes: number;
  private readonly rulesByText = new Map<string, readonly Rule[]>();

  constructor(
    private readonly settings: Settings,
    private readonly surroundings: Surroundings,
    private readonly rulesOfText: (text: string) => readonly Rule[],
  ) {
    const rules = this.rulesOf(PROBE);
    this.maxBufferBytes = settings.maxBufferBytes;
    this.context = {
      idleTimeoutMs: rules[0].idleTimeoutMs,
      windowSizeMs: this.givenValueOf('window_size') ? Math.min(...rules.map((rule) => rule.windowSizeMs)) : undefined,
      zone: this.givenValueOf('timestamp_zone') as string | undefined,
    };
  }

  givenValueOf(key: string): LineValue | undefined {
    return this.surroundings.keptOfRules.find((line) => line.key === key)?.value;
  }

  /** Those of the topics that a rule could have: no outputs, and none that are excluded or internal. */
  probesOf(topics: readonly string[]): Map<string, TopicPlan> {
    return plannerFor({ ...this.settings, rules: this.rulesOf(PROBE) })(topics);
  }

  probeWith(topic: string, line: Line): TopicPlan {
    return this.planWith(topic, [...PROBE, line]);
  }

  planOf(topic: string, proposal: Proposal): TopicPlan {
    return this.planWith(topic, ruleLinesOf(proposal, this.surroundings));
  }

  /** For a topic that has a probe. */
  private planWith(topic: string, lines: readonly Line[]): TopicPlan {
    return plannerFor({ ...this.settings, rules: this.rulesOf(lines) })([topic]).get(topic) as TopicPlan;
  }

  private rulesOf(lines: readonly Line[]): readonly Rule[] {
    const { keptOfRules, regexPrefix } = this.surroundings;
    const text = trialText(keptOfRules, `${regexPrefix}.`, lines);
    const rules = this.rulesByText.get(text) ?? this.rulesOfText(text);
    if (this.rulesByText.size >= MAX_REMEMBERED) this.rulesByText.clear();
    this.rulesByText.set(text, rules);
    return rules;
  }
}
