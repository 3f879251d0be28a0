import type { Rule } from './rule';

export const SOURCE_TOPIC_NAME = 'source_topic_name';
export const WINDOW_SIZE = 'window_size';

const PLACEHOLDER = /\{([^{}]*)\}/g;

/** The names between braces in a `topic_rename_format`. */
export function placeholdersOf(format: string): string[] {
  return format.split(PLACEHOLDER).filter((_, index) => index % 2 === 1);
}

/** The text before, between and after the placeholders: one more than there are of those. */
export function literalsOf(format: string): string[] {
  return format.split(PLACEHOLDER).filter((_, index) => index % 2 === 0);
}

export function groupNamesOf(regex: RegExp): string[] {
  // The empty alternative always matches, and a match lists every group.
  return Object.keys(new RegExp(`${regex.source}|`).exec('')?.groups ?? {});
}

/** What `{window_size}` stands for. Months have no length in seconds. */
export function windowSizeText({ calendar, windowSizeMs }: Rule): string {
  return calendar?.months ? `${calendar.months}mo` : String(windowSizeMs / 1000);
}

/** Absent when the rule's regex doesn't match. Exclusions are not looked at. */
export function outputNameOf(rule: Rule, topic: string): string | undefined {
  const match = rule.topicRegex.exec(topic);
  if (!match) return undefined;
  return rule.topicRenameFormat.replace(PLACEHOLDER, (_, name: string) => {
    if (name === SOURCE_TOPIC_NAME) return topic;
    if (name === WINDOW_SIZE) return windowSizeText(rule);
    return rule.renameRegex?.exec(topic)?.groups?.[name] ?? match.groups?.[name] ?? '';
  });
}
