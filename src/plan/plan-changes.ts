import { isDeepStrictEqual } from 'node:util';
import type { PlannedOutput } from './effective-settings';
import type { TopicPlan } from './rule';

/** These only say where the settings stand in the file. */
const DESCRIBING = {
  ruleName: undefined,
  ambiguities: undefined,
  inheritedSettings: undefined,
  effectiveSettings: undefined,
  overrideOfField: undefined,
} satisfies Partial<PlannedOutput>;

/** What other rules would do to the source topics, each by its name. */
export interface PlanChanges {
  readonly added: readonly string[];
  readonly changed: readonly string[];
  readonly removed: readonly string[];
  /** Those of `added` that have been outputs. */
  readonly formerOutputs: readonly string[];
  /** The faults that would hold topics which have none now. */
  readonly newFaults: readonly string[];
}

/** Whether a run under one plan can go on under the other. An output is known by its name, not its position. */
export function isSameWork(a: TopicPlan, b: TopicPlan): boolean {
  if (a.maxConcurrency !== b.maxConcurrency || a.outputs.length !== b.outputs.length) return false;
  return a.outputs.every((spec) => {
    const other = b.outputs.find(({ outputTopic }) => outputTopic === spec.outputTopic);
    return spec === other || isDeepStrictEqual({ ...spec, ...DESCRIBING }, { ...other, ...DESCRIBING });
  });
}

export function changesBetween(
  before: ReadonlyMap<string, TopicPlan>,
  after: ReadonlyMap<string, TopicPlan>,
): PlanChanges {
  const kept = [...after.values()].flatMap((plan) => {
    const old = before.get(plan.topic);
    return old ? { old, plan } : [];
  });
  const outputs = new Set([...before.values()].flatMap((plan) => plan.outputs.map((spec) => spec.outputTopic)));
  return {
    formerOutputs: [...after.keys()].filter((topic) => outputs.has(topic)),
    added: [...after.keys()].filter((topic) => !before.has(topic)),
    changed: kept
      .filter(({ old, plan }) => !isSameWork(old, plan) || !old.fault !== !plan.fault)
      .map(({ plan }) => plan.topic),
    removed: [...before.keys()].filter((topic) => !after.has(topic)),
    newFaults: kept.flatMap(({ old, plan }) => (old.fault ? [] : (plan.fault?.message ?? []))),
  };
}
