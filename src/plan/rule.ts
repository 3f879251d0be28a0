import type { Fault } from '../core/fault';
import type { OutputSettings } from '../core/output-spec';
import type { PlannedOutput, SettingOrigins } from './effective-settings';

/** An entry of `overrides`. */
export interface Override {
  /** Such as `overrides[1]`. */
  readonly name: string;
  readonly topicRegex: RegExp;
  readonly excludedTopics: readonly string[];
  /** The settings that it changes. */
  readonly keys: readonly string[];
  readonly deadLetterTopic: string | undefined;
  /** It mutes `unmatched_name`, so it may match no topic. */
  readonly mayBeUnused: boolean;
}

export interface Overriding {
  /** The same list in every rule. */
  readonly overrides: readonly Override[];
  /** What the rule becomes under some of them. That is one rule, unless they replace its entry's window sizes. */
  apply(matching: readonly Override[]): readonly Rule[];
}

/**
 * One window size of an entry of `rules`, with the top level's defaults filled in, or of the top level itself when
 * there are none.
 */
export interface Rule extends OutputSettings, SettingOrigins {
  /** Such as `rules[2]`. Absent when there are no `rules`. */
  readonly name: string | undefined;
  /** Anchored at the start. */
  readonly topicRegex: RegExp;
  readonly excludedTopics: readonly string[];
  readonly topicRenameFormat: string;
  readonly startFrom: 'earliest' | 'latest';
  readonly maxConcurrency: number;
  /** Absent when there are no `overrides`, and once they are applied. */
  readonly overriding?: Overriding;
  /** That of the override that gave `topicRenameFormat`, whose named groups it may use too. */
  readonly renameRegex?: RegExp;
  /** Why the overrides that were applied don't go with the rule. */
  readonly conflict?: string;
}

/** What is to be done with one source topic. */
export interface TopicPlan {
  readonly topic: string;
  /** One per matching rule, in their order. */
  readonly outputs: readonly PlannedOutput[];
  /** `earliest` if any matching rule says so. */
  readonly startFrom: 'earliest' | 'latest';
  /** The lowest of the matching rules'. */
  readonly maxConcurrency: number;
  /** Set when the plan can't be carried out, as when two outputs share a name. The topic is then held. */
  readonly fault: Fault | undefined;
  /** A message for each override that matches no source. One topic carries it, since notices belong to topics. */
  readonly unusedOverrides?: readonly string[];
}
