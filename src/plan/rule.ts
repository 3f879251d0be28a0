import type { Fault } from '../core/fault';
import type { OutputSettings, OutputSpec } from '../core/output-spec';

/** An entry of `rules` with the top level's defaults filled in, or the top level itself when there are none. */
export interface Rule extends OutputSettings {
  /** Such as `rules[2]`. Absent when there are no `rules`. */
  readonly name: string | undefined;
  /** Anchored at the start. */
  readonly topicRegex: RegExp;
  readonly excludedTopics: readonly string[];
  readonly topicRenameFormat: string;
  readonly startFrom: 'earliest' | 'latest';
  readonly maxConcurrency: number;
}

/** What is to be done with one source topic. */
export interface TopicPlan {
  readonly topic: string;
  /** One per matching rule, in their order. */
  readonly outputs: readonly OutputSpec[];
  /** `earliest` if any matching rule says so. */
  readonly startFrom: 'earliest' | 'latest';
  /** The lowest of the matching rules'. */
  readonly maxConcurrency: number;
  /** Set when the plan can't be carried out, as when two outputs share a name. The topic is then held. */
  readonly fault: Fault | undefined;
}
