import { brokerList, listenHost, registryUrl } from '../value-formats/addresses';
import { decimal, duration, integer } from '../value-formats/numbers';
import { anyText, keyword, namePrefix, truth } from '../value-formats/words';
import type { Definitions } from './definition';

export const CONNECTION_SETTINGS = {
  broker: {
    doc: 'The Kafka brokers to ask first.',
    format: brokerList,
    default: 'kafka://localhost:9092',
    variable: 'KAFKA_BROKER_URL',
  },
  registry_url: {
    doc: 'The registry of the source schemas. With `none`, sources are plain JSON.',
    format: registryUrl,
    default: 'http://localhost:8081',
    variable: 'SCHEMA_REGISTRY_URL',
  },
  internal_registry_url: {
    doc: 'The registry of the output schemas, and the only one that a worker writes to. JSON outputs can do with `none`.',
    format: registryUrl,
    defaultText: '`registry_url`',
    variable: 'INTERNAL_SCHEMA_REGISTRY_URL',
  },
} as const satisfies Definitions;

export const WORKER_SETTINGS = {
  group_id: {
    doc: 'The consumer group, and the prefix of the checkpoint topic and of the transactional ids.',
    format: namePrefix,
    default: 'kafkaaggregator',
  },
  shards: {
    doc: 'Partitions of the checkpoint topic when it is created: the most workers that can share the work.',
    format: integer(1, 1024),
    default: '16',
  },
  processing_guarantee: {
    doc: '`at_least_once` needs no transaction rights, and may repeat rows after a crash.',
    format: keyword(['exactly_once', 'at_least_once']),
    default: 'exactly_once',
  },
  reader: {
    doc: 'How source topics are read. `auto` takes the faster `batch` reader wherever it can serve.',
    format: keyword(['auto', 'batch', 'librdkafka']),
    default: 'auto',
  },
  writer: {
    doc: 'How rows are written. `auto` takes the faster `batch` writer wherever it can serve.',
    format: keyword(['auto', 'batch', 'librdkafka']),
    default: 'auto',
  },
  discovery_interval: {
    doc: 'How often it looks for new topics and partitions.',
    format: duration('10ms', '1d'),
    default: '10',
  },
  commit_interval: {
    doc: 'How often rows and checkpoints are committed.',
    format: duration('1ms', '1h'),
    default: '0.2',
  },
  session_timeout: {
    doc: 'How long a silent worker keeps its topics. By default, brokers refuse less than 6 seconds.',
    format: duration('1s', '30m'),
    default: '10',
  },
  max_buffer_mb: {
    doc: "The memory for one worker's open windows and group labels, in MiB. The topic that takes it past this is held.",
    format: decimal(0.01, 1_048_576),
    default: '512',
  },
} as const satisfies Definitions;

export const MONITORING_SETTINGS = {
  http_host: {
    doc: 'Where the status page, the API and the metrics listen. The image sets `0.0.0.0`.',
    format: listenHost,
    default: '127.0.0.1',
  },
  http_port: { doc: 'Their port. 0 takes a free one.', format: integer(0, 65_535), default: '8080' },
  log_level: {
    doc: 'The least level that is logged. `warning`, `crit` and `critical` are understood too.',
    format: keyword(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'], {
      notset: 'trace',
      warning: 'warn',
      crit: 'fatal',
      critical: 'fatal',
    }),
    default: 'info',
  },
  stats_interval: {
    doc: 'How often the statistics of each partition group are logged.',
    format: duration('10ms', '1d'),
    default: '60',
  },
  log_empty_stats: { doc: 'Whether intervals without messages are logged too.', format: truth, default: 'true' },
} as const satisfies Definitions;

export const EXAMPLE_SETTINGS = {
  source_topic_name_prefix: {
    doc: 'The example topics are called `<prefix>-000` and so on.',
    format: namePrefix,
    default: 'example',
  },
  ntopics: { doc: 'How many example topics there are.', format: integer(1, 100_000), default: '10' },
  nfields: { doc: 'How many value fields each has.', format: integer(1, 100_000), default: '10' },
  frequency: { doc: 'Messages a second in each topic.', format: decimal(0.0001, 10_000_000), default: '10' },
  max_messages: {
    doc: 'Messages for each topic. Below 1 is endless.',
    format: integer(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER, 'a whole number'),
    default: '10',
  },
} as const satisfies Definitions;

export const IGNORED_SETTINGS = {
  store: { doc: 'Ignored: checkpoints are kept in Kafka.', format: anyText },
  agents_output_dir: { doc: 'Ignored: no code is generated.', format: anyText },
  agent_template_file: { doc: 'Ignored: no code is generated.', format: anyText },
} as const satisfies Definitions;
