import { type Format, type Raw, Refusal } from './format';

const PROPERTY = /^([a-z][\w.]*)\s*=\s*(.*)$/is;
/** A comma or semicolon ends a value only before the next dotted name, since `debug=broker,topic` is one property. */
const SEPARATOR = /[\r\n]+|[,;]\s*(?=(?:[a-z]\w*\.[\w.]+|debug|acks|retries|partitioner|log_level)\s*=|$)/i;

/** Properties that have a setting of their own, which both readers understand. */
const SETTING_OF_PROPERTY: readonly (readonly [RegExp, string])[] = [
  [/^(?:bootstrap\.servers|metadata\.broker\.list)$/, 'KAFKA_BROKER_URL'],
  [/^security\.protocol$/, 'KAFKA_SECURITY_PROTOCOL'],
  [/^sasl\.mechanisms?$/, 'KAFKA_SASL_MECHANISM'],
  [/^sasl\.(?:username|password|jaas\.config)$/, 'KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD'],
  [/^sasl\.oauthbearer\.|^enable\.sasl\.oauthbearer\./, 'the KAFKA_SASL_OAUTHBEARER_ settings'],
  [/^ssl\.(?:ca|certificate|key)\.(?:location|pem|password)$/, 'the KAFKA_SSL_ settings'],
  [/^ssl\.endpoint\.identification\.algorithm$/, 'KAFKA_SSL_VERIFY_HOSTNAME'],
  [/^group\.id$/, 'GROUP_ID'],
  [/^session\.timeout\.ms$/, 'SESSION_TIMEOUT'],
  [/^auto\.offset\.reset$/, 'START_FROM'],
];

/** Properties on which "nothing lost, nothing twice" rests. */
export const PINNED_PROPERTIES: readonly string[] = [
  'acks',
  'allow.auto.create.topics',
  'auto.commit.enable',
  'delivery.report.only.error',
  'enable.auto.commit',
  'enable.auto.offset.store',
  'enable.idempotence',
  'enable.partition.eof',
  'group.instance.id',
  'group.protocol',
  'group.protocol.type',
  'group.remote.assignor',
  'isolation.level',
  'max.in.flight',
  'max.in.flight.requests.per.connection',
  'message.send.max.retries',
  'offset.store.method',
  'partition.assignment.strategy',
  'partitioner',
  'queuing.strategy',
  'request.required.acks',
  'retries',
  'test.mock.num.brokers',
  'transactional.id',
];

export const kafkaProperties: Format<Readonly<Record<string, string>>> = {
  allowed: 'librdkafka properties as name=value, with commas or line ends between them, or as a map',
  collection: 'map',
  parse(raw) {
    const entries = propertiesOf(raw);
    const problems = entries.flatMap(([name]) => problemWith(name) ?? []);
    if (problems.length > 0) throw new Refusal(problems.join(' '));
    return Object.fromEntries(entries.filter(([, value]) => value !== ''));
  },
};

export function isSecretProperty(name: string): boolean {
  return /password|passphrase|secret|token|key\.pem/.test(name);
}

/** Kafka's properties as name and value, from a map or from text. */
export function propertiesOf(raw: Raw): (readonly [name: string, value: string])[] {
  return itemsOf(raw).map((item, index) => {
    const match = PROPERTY.exec(item);
    // The item itself is not shown: it may be a piece of a password.
    if (!match) throw new Refusal(`Item ${index + 1} is not name=value.`);
    return [match[1].toLowerCase(), match[2]] as const;
  });
}

export function itemsOf(raw: Raw, separator = SEPARATOR): string[] {
  const items = typeof raw !== 'string' ? raw : raw.trim().startsWith('{') ? jsonItemsOf(raw) : raw.split(separator);
  return items.map((item) => item.trim()).filter((item) => item !== '' && !item.startsWith('#'));
}

function jsonItemsOf(text: string): string[] {
  try {
    return Object.entries(JSON.parse(text) as object).map(([name, value]) => `${name}=${String(value ?? '')}`);
  } catch {
    // The parser's message quotes the text.
    throw new Refusal('It begins with { but is no JSON object.');
  }
}

function problemWith(name: string): string | undefined {
  // librdkafka takes a topic's properties with this prefix too.
  const bare = name.replace(/^topic\./, '');
  const setting = SETTING_OF_PROPERTY.find(([pattern]) => pattern.test(bare))?.[1];
  if (setting !== undefined) return `Instead of ${name}, use ${setting}.`;
  if (PINNED_PROPERTIES.includes(bare) || name.endsWith('_cb')) {
    return `${name} can't be changed: the delivery guarantees rest on it.`;
  }
  return undefined;
}
