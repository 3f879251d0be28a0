import { literalsOf, outputNameOf, placeholdersOf, SOURCE_TOPIC_NAME, WINDOW_SIZE } from './rename';
import type { Rule } from './rule';

/** Whether `topic`, which the regexes `askedForBy` match, is by its name alone an output of a rule. */
export type OutputRecognizer = (topic: string, askedForBy: readonly RegExp[]) => boolean;

/**
 * Recognises a rule's outputs when their source is gone, or when they were written with another window size.
 *
 * A mistake here would leave a real source unread, so the format has to leave a mark: a word of its own.
 * `{source_topic_name}-{window_size}` has none, and `sensor-1` stays a source.
 */
export function outputRecognizerOf(rule: Rule): OutputRecognizer {
  const placeholders = placeholdersOf(rule.topicRenameFormat);
  const literals = literalsOf(rule.topicRenameFormat);
  const words = literals.join(' ').match(/[a-z\d]*[a-z][a-z\d]*/gi) ?? [];
  if (words.length === 0) return () => false;
  const shape = shapeOf(literals, placeholders);

  if (placeholders.includes(SOURCE_TOPIC_NAME)) {
    return (topic) => {
      const source = shape.exec(topic)?.groups?.[SOURCE_TOPIC_NAME];
      return source !== undefined && rule.topicRegex.test(source) && (rule.renameRegex?.test(source) ?? true);
    };
  }
  // An override's constant name, such as `wind`, is no mark either: its source is known while it exists.
  if (rule.renameRegex && placeholders.length === 0) return () => false;
  // Named groups don't give the source's name back. A word that the topic's own regex spells out is no mark:
  // under `lsst\.sal\.(?<rest>.+)` and `lsst.{rest}`, every source has the shape of an output.
  return (topic, askedForBy) =>
    shape.test(topic) &&
    outputNameOf(rule, topic) !== topic &&
    askedForBy.every((regex) => words.some((word) => !regex.source.toLowerCase().includes(word.toLowerCase())));
}

function shapeOf(literals: readonly string[], placeholders: readonly string[]): RegExp {
  const patterns = placeholders.map((name, index) => {
    if (name === WINDOW_SIZE) return '\\d+(?:\\.\\d+|mo)?';
    if (placeholders.indexOf(name) < index) return `\\k<${name}>`;
    // Lazy, so that a window size after it keeps all its digits.
    return `(?<${name}>.+?)`;
  });
  const parts = literals.map((literal, index) => literal.replace(/\W/g, '\\$&') + (patterns[index] ?? ''));
  return new RegExp(`^${parts.join('')}$`);
}
