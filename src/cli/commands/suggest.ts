import { fitsGlob } from '../../core/text/glob';
import type { Suggestion } from '../../plan/suggest/config-text';
import { countText } from '../../plan/suggest/lines';
import { namesFitting } from '../../services/name-choice';
import { topicPatternsOf } from '../../services/source-topics';
import { suggest } from '../../services/suggest/suggest';
import { UsageError } from '../../services/usage-error';
import { loadSettings } from '../../settings/load';
import { redact } from '../../settings/redact';
import type { Settings } from '../../settings/settings';
import { surroundingsOf } from '../../settings/surroundings';
import { Refusal } from '../../settings/value-formats/format';
import { topicRegex } from '../../settings/value-formats/python-regex';
import type { Command } from '../command';
import { ProgressBar } from '../render/progress-bar';
import { warningLog, Wiring } from '../wiring';

/** No topic's name holds these, so a pattern that does can only be a regex. */
const REGEX_SIGNS = /[\\^$|()[\]{}+]|\.\*/;
const CURE = 'Without a pattern, suggest looks at all topics, or at those of topic_regex if that is set.';

function topicsOfPattern(pattern: string, names: readonly string[], say: (line: string) => void): string[] {
  if (REGEX_SIGNS.test(pattern) && !names.some((name) => fitsGlob(pattern, name))) {
    try {
      const regex = topicRegex.parse(pattern);
      const found = names.filter((name) => regex.test(name));
      if (found.length > 0)
        say('The pattern fits no topic as a glob, so it is read as a regex, from the start of the name.');
      if (found.length > 0) return found;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      throw new UsageError(`${pattern} fits no topic as a glob, and is no regex. ${error.message}`);
    }
  }
  return namesFitting(pattern, names, `No topic that may be seen fits ${pattern}.`, CURE);
}

function topicsOfSettings(settings: Settings, names: readonly string[]): readonly string[] {
  if (names.length === 0) throw new Error('The broker shows no topics. Check KAFKA_BROKER_URL and your rights.');
  const { rules, given } = settings;
  if (!given.has('topic_regex') && rules[0].name === undefined) return names;
  const found = names.filter((name) => rules.some((rule) => rule.topicRegex.test(name)));
  if (found.length > 0) return found;
  throw new UsageError(
    `No topic matches topic_regex (${topicPatternsOf(settings)}). Correct it, or give a pattern such as '*'.`,
  );
}

function summaryLines({ rules, leftOut }: Suggestion): string[] {
  const topicCount = rules.reduce((sum, { topics }) => sum + topics.length, 0);
  const mutedCount = rules.filter(({ proposal }) => proposal.lines.some(({ key }) => key === 'muted_notices')).length;
  return [
    `${countText(rules.length, 'rule')} for ${countText(topicCount, 'topic')}.` +
      (leftOut.size > 0 ? ` The end of the file says why there is none for ${countText(leftOut.size, 'topic')}.` : ''),
    ...(mutedCount > 0 ? [`No setting cures a notice of ${countText(mutedCount, 'rule')}: look for CHECK THIS.`] : []),
  ];
}

export const suggestCommand: Command = {
  summary:
    'Samples the topics and prints a config file for them, with the reason for each line. PATTERN is a name or a ' +
    "glob, such as 'plant.*'. Without it, it takes the topics of topic_regex if that is set, and else all. It writes " +
    'nothing to Kafka or a registry.',
  operands: ['[PATTERN]'],
  async run(invocation) {
    const { settings, operands, signal, print } = invocation;
    const [bar, warn] = [new ProgressBar(process.stderr), warningLog(settings)];
    const say = (line: string): void => void process.stderr.write(`${line}\n`);
    const wiring = new Wiring(invocation, (entry) => {
      if (entry.level !== 'debug') bar.clear();
      warn(entry);
    });
    const pattern = operands.at(0);
    const suggestion = await suggest(
      {
        choose: (names) =>
          pattern === undefined ? topicsOfSettings(settings, names) : topicsOfPattern(pattern, names, say),
        surroundings: surroundingsOf(settings),
        rulesOfText: (configText) => loadSettings({ env: {}, configText }).rules,
        onProgress: (done, count) => bar.show(done / count, `sampling ${countText(count, 'topic')}`),
      },
      settings,
      {
        ...(await wiring.connect()),
        sourceRegistry: wiring.registry('source'),
        internalRegistry: wiring.registry('internal'),
        signal,
      },
    ).finally(() => bar.clear());
    // Comments quote other programs' errors. Settings hold no secret, and masking a chance match would break them.
    print(suggestion.text.replace(/^ *#.*/gm, (comment) => redact(comment, settings.secrets)));
    summaryLines(suggestion).forEach(say);
  },
};
