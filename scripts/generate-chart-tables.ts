import { NOTICE_CODES } from '../src/core/notices/notice';
import { SIGNAL_KINDS, type SignalKind, suitsKind } from '../src/core/signals/signal-settings';
import { NAMED_OPERATIONS } from '../src/core/statistics/operations';
import {
  definitionOf,
  fileKeyOf,
  KEYS,
  RESTART_KEYS,
  RULE_KEYS,
  squeezed,
  variableOf,
  variablesOf,
} from '../src/settings/schema';
import { brokerList, endpointUrl, registryUrl } from '../src/settings/value-formats/addresses';
import { FIELD_KEYS } from '../src/settings/value-formats/field-entries';
import type { Format, Outline } from '../src/settings/value-formats/format';
import { noticeCodes, topicGlobs } from '../src/settings/value-formats/lists';
import { MS_OF_UNIT } from '../src/settings/value-formats/numbers';
import { keyword } from '../src/settings/value-formats/words';

type Table = Record<string, unknown>;

const PERCENTILE = 'p\\d{1,2}(_\\d{1,4})?';

/** For the formats that carry none. */
const OUTLINES = new Map<Format<unknown>, Outline | undefined>([
  [noticeCodes, keyword(NOTICE_CODES).outline],
  [topicGlobs, { pattern: '[\\w.*-]+' }],
  [brokerList, { pattern: '[^@]+' }],
  [registryUrl, { pattern: 'none|https?://[^/].*' }],
  [endpointUrl, { pattern: 'https?://[^/].*' }],
]);

function checkOf(format: Format<unknown>): Table {
  return { allowed: format.allowed, collection: format.collection, ...(format.outline ?? OUTLINES.get(format)) };
}

function operationsOf(kind: SignalKind): Table {
  const named = NAMED_OPERATIONS.filter((operation) => suitsKind(operation, kind));
  const hasPercentiles = suitsKind('p95', kind);
  return {
    allowed: `for the kind ${kind}, a list of ${named.join(', ')}${hasPercentiles ? ', and percentiles such as p95' : ''}`,
    collection: 'list',
    pattern: [...named, ...(hasPercentiles ? [PERCENTILE] : [])].join('|'),
  };
}

/** What the templates need to know about the settings. */
export function settingFacts(): Table {
  return {
    variables: Object.fromEntries(
      KEYS.filter((key) => definitionOf(key).variable).map((key) => [key, variableOf(key)]),
    ),
    withFileForm: KEYS.filter(fileKeyOf),
    secrets: KEYS.filter((key) => definitionOf(key).sensitive && /_(?:password|token|secret|key)$/.test(key)),
    needRestart: RESTART_KEYS,
    keyOfName: Object.fromEntries(
      KEYS.flatMap((key) => [key, ...variablesOf(key)].map((name) => [squeezed(name), key])),
    ),
  };
}

/** What the templates check values against. */
export function settingChecks(): Table {
  const fieldKeys = Object.entries(FIELD_KEYS);
  return {
    msOfUnit: MS_OF_UNIT,
    perTopic: RULE_KEYS,
    defaults: Object.fromEntries(RULE_KEYS.map((key) => [key, definitionOf(key).default])),
    settings: {
      ...Object.fromEntries(KEYS.map((key) => [key, checkOf(definitionOf(key).format)])),
      operations: operationsOf('gauge'),
    },
    fieldKeys: Object.fromEntries(
      fieldKeys.map(([key, [, format, kinds]]) => [
        squeezed(key),
        { key, kinds, collection: 'list', ...(format.outline && checkOf(format)) },
      ]),
    ),
    operationsOfKind: Object.fromEntries(SIGNAL_KINDS.map((kind) => [kind, operationsOf(kind)])),
  };
}
