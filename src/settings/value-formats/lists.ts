import { NOTICE_CODES } from '../../core/notices/notice';
import { isOperation, NAMED_OPERATIONS, type Operation } from '../../core/statistics/operations';
import { closest, didYouMean } from '../../core/text/suggest';
import { type Format, Refusal } from './format';
import { keyword } from './words';

const OPERATIONS_ELSEWHERE = new Map([
  ['avg', 'mean'],
  ['average', 'mean'],
  ['std', 'stdev'],
  ['variance', 'var'],
  ['minimum', 'min'],
  ['maximum', 'max'],
  ['q2', 'median'],
  ['p0', 'min'],
  ['p100', 'max'],
]);

export const topicGlobs = listFormat('topic names, in which * stands for any text', (item) => {
  if (!/^[\w.*-]+$/.test(item)) throw new Refusal(`No topic can be called ${JSON.stringify(item)}.`);
  return item;
});

export const fieldGlobs = listFormat('field names, in which * stands for any text', fieldNameOf);

export const groupFields = withoutRepeats(
  listFormat('field names, $key, $key.FIELD and $partition', (item) => {
    if (/^\$(?:key|partition)$/i.test(item)) return item.toLowerCase();
    if (/^\$key[._][^*]+$/i.test(item)) return `$key.${fieldNameOf(item.slice('$key.'.length))}`;
    if (/^\$|\*/.test(item)) {
      throw new Refusal(
        `${JSON.stringify(item)} is no field name.${didYouMean(closest(item, ['$key', '$partition']))}`,
      );
    }
    return fieldNameOf(item);
  }),
);

export const operationList = withoutRepeats(
  listFormat(`${NAMED_OPERATIONS.join(', ')}, and percentiles such as p95 or p99_9`, operationOf),
);

export const noticeCodes = listFormat(NOTICE_CODES.join(', '), (item) => {
  try {
    return keyword(NOTICE_CODES).parse(item);
  } catch {
    throw new Refusal(`${JSON.stringify(item)} is no notice.${didYouMean(closest(item, NOTICE_CODES))}`);
  }
});

/** A YAML list, or text with commas. Every wrong item is named. */
function listFormat<T>(items: string, parseItem: (item: string) => T): Format<readonly T[]> {
  return {
    allowed: `a list of ${items}`,
    collection: 'list',
    parse(raw): readonly T[] {
      const values: T[] = [];
      const problems: string[] = [];
      for (const item of [raw].flat().flatMap((text) => text.split(/[,\r\n]/))) {
        try {
          if (item.trim() !== '') values.push(parseItem(item.trim()));
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          problems.push(error.message);
        }
      }
      if (problems.length > 0) throw new Refusal(problems.join(' '));
      return values;
    },
  };
}

function withoutRepeats<T extends string>(format: Format<readonly T[]>): Format<readonly T[]> {
  return {
    ...format,
    parse(raw): readonly T[] {
      const values = format.parse(raw);
      const repeated = new Set(values.filter((value, index) => values.indexOf(value) < index));
      if (repeated.size > 0) throw new Refusal(`It repeats ${[...repeated].join(', ')}.`);
      return values;
    },
  };
}

function fieldNameOf(item: string): string {
  // These come from a list in another notation, whose pieces would match no field and so be silently ignored.
  if (/^[["'“‘]|["'”’]$|^[^[]*\]$|[;\p{Cc}]/u.test(item)) {
    throw new Refusal(`${JSON.stringify(item)} is no field name: put commas between names, and no brackets or quotes.`);
  }
  return item;
}

function operationOf(item: string): Operation {
  const name = item.toLowerCase();
  if (isOperation(name)) return name;
  const respelt = name.replace('.', '_');
  const suggestion = isOperation(respelt)
    ? respelt
    : (OPERATIONS_ELSEWHERE.get(name) ?? closest(name, NAMED_OPERATIONS));
  throw new Refusal(`${JSON.stringify(item)} is no operation.${didYouMean(suggestion)}`);
}
