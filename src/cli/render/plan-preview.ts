import type { PreviewRow, SampleMessage } from '../../plan/preview';
import { isPlainObject, type PlainValue } from '../../formats/input/plain-value';
import { jsonOf, rowLines } from './row-text';
import { counted, printableJson } from './text';

const MOST_MESSAGE_CHARACTERS = 600;
const MOST_LINE_CHARACTERS = 400;
const MOST_ELEMENTS = 4;
/** A heading, the names of the operations, and the first fields. */
const MOST_ROW_LINES = 12;

const PARTIAL = {
  sampled: "From the sampled part of its window only. A worker's row has all of it.",
  open: 'Its window is still open, so more messages may join it.',
};

function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}... (${text.length - most} more characters)` : text;
}

function contentOf({ values }: SampleMessage): PlainValue {
  return values.length === 1 ? values[0] : values;
}

/** A long array would crowd out the fields after it. */
function withShortArrays(value: PlainValue): PlainValue {
  if (typeof value !== 'object' || value === null) return value;
  if (isPlainObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, withShortArrays(member)]));
  }
  const more = value.length > MOST_ELEMENTS ? [`+${value.length - MOST_ELEMENTS} more`] : [];
  return [...value.slice(0, MOST_ELEMENTS).map(withShortArrays), ...more];
}

export function messageLines(message: SampleMessage): string[] {
  return [
    `at partition ${message.partition}, offset ${message.offset}`,
    shortened(printableJson(jsonOf(withShortArrays(contentOf(message)))), MOST_MESSAGE_CHARACTERS),
  ];
}

export function previewLines(output: string, rows: readonly PreviewRow[]): string[] {
  if (rows.length === 0) return ['The sample gives none.'];
  return rows.flatMap(({ row, partial }) => {
    const lines = rowLines(output, row);
    const leftOut = lines.length - MOST_ROW_LINES;
    return [
      ...lines.slice(0, MOST_ROW_LINES).map((line) => shortened(line, MOST_LINE_CHARACTERS)),
      ...(leftOut > 0 ? [`  and ${counted(leftOut, 'more field')}, which --json has`] : []),
      ...(partial ? [`  ${PARTIAL[partial]}`] : []),
    ];
  });
}

/** As `tail` prints it: NaN and the infinities are strings. */
function plain(value: unknown): unknown {
  return JSON.parse(jsonOf(value));
}

export function messageJson(message: SampleMessage): unknown {
  return { partition: message.partition, offset: message.offset, value: plain(contentOf(message)) };
}

export function previewJson(rows: readonly PreviewRow[]): unknown {
  return rows.map(({ row, partial }) => ({ row: plain(row), partial: partial ?? null }));
}
