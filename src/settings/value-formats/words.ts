import { isInternalTopic, isLegalTopicName, TOPIC_NAME_RULE } from '../../plan/topic-name';
import { closest, didYouMean } from '../../core/text/suggest';
import { type Format, Refusal, scalarFormat, singleValueOf } from './format';

/** One of `choices`, in any letter case and with `-` or `_` alike. `synonyms` have lower-case keys. */
export function keyword<const T extends string>(
  choices: readonly T[],
  synonyms: Readonly<Record<string, NoInfer<T>>> = {},
): Format<T> {
  const plain = (text: string): string => text.toLowerCase().replace(/[\s_-]+/g, '_');
  const meanings = new Map([...Object.entries(synonyms), ...choices.map((each) => [plain(each), each] as const)]);
  return scalarFormat(
    choices.join(', '),
    (text) => {
      const meaning = meanings.get(plain(text));
      if (meaning === undefined) throw new Refusal(didYouMean(closest(text, choices)).trim());
      return meaning;
    },
    { pattern: [...meanings.keys()].map((word) => word.replaceAll('_', '[\\s_-]+')).join('|') },
  );
}

export const truth = scalarFormat(
  'true or false (also yes, no, on, off, 1, 0)',
  (text) => {
    if (/^(?:true|yes|on|1)$/i.test(text)) return true;
    if (/^(?:false|no|off|0)$/i.test(text)) return false;
    throw new Refusal();
  },
  { pattern: 'true|yes|on|1|false|no|off|0' },
);

export const anyText = scalarFormat('text', (text) => text);

export const filePath = scalarFormat('the path of a readable file', (text) => text);

/** Kept as it is, since a password may begin or end with a space. A line end is what `echo` leaves in a Secret. */
export const secretText: Format<string> = {
  allowed: 'text',
  parse: (raw) => singleValueOf(raw).replace(/[\r\n]+$/, ''),
};

/** The start of topics' names, with room left for the rest. */
export const namePrefix = scalarFormat(
  'at most 200 letters, digits, dots, hyphens and underscores',
  (text) => {
    if (!/^[\w.-]{1,200}$/.test(text)) throw new Refusal();
    return text;
  },
  { pattern: '[\\w.-]{1,200}' },
);

export const optionalTopicName = scalarFormat(
  `a topic name (${TOPIC_NAME_RULE})`,
  (text) => {
    if (isNone(text)) return undefined;
    if (!isLegalTopicName(text)) throw new Refusal();
    if (isInternalTopic(text)) throw new Refusal('That name is kept for Kafka or the schema registry.');
    return text;
  },
  { pattern: '[\\w.-]{1,249}' },
);

export const optionalFieldName = scalarFormat('one field name, with _ between nested names', (text) => {
  if (isNone(text)) return undefined;
  if (/[,*"'“”‘’\p{Cc}]/u.test(text)) throw new Refusal();
  return text;
});

/** Taken literally, `timestamp_field: none` would drop every record for want of a field of that name. */
function isNone(text: string): boolean {
  return /^(?:none|null|)$/i.test(text);
}
