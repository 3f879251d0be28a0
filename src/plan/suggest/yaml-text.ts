import type { LineValue } from './lines';

const WIDTH = 120;
/** What can end a line, or can't be seen. */
const UNPRINTABLE = /[\p{C}\p{Zl}\p{Zp}\u00a0]/gu;

function escaped(text: string): string {
  const escapeOf = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(UNPRINTABLE, (character) => character.split('').map(escapeOf).join(''));
}

/** On one line, whatever its text holds. The yaml package folds text that has line breaks. */
export function flowText(value: LineValue): string {
  if (Array.isArray(value)) return `[${value.map(flowText).join(', ')}]`;
  if (typeof value === 'object') {
    return `{${Object.entries(value)
      .map(([key, item]) => `${flowText(key)}: ${flowText(item)}`)
      .join(', ')}}`;
  }
  if (typeof value !== 'string') return String(value);
  const isWord =
    /^(?:[a-z_][\w.-]*|\d+(?:ms|[smhd]))$/i.test(value) && !/^(?:null|true|false|yes|no|on|off|y|n)$/i.test(value);
  if (isWord) return value;
  return escaped(value) === value ? `'${value.replaceAll("'", "''")}'` : escaped(JSON.stringify(value));
}

/** As lines of comment, broken between words. */
export function commentLines(text: string, indent = ''): string[] {
  const room = WIDTH - indent.length - 2;
  const lines = escaped(text).match(new RegExp(`\\S(?:.{0,${room - 1}}(?= |$)|\\S*)`, 'g')) ?? [];
  return lines.map((line) => `${indent}# ${line.trimEnd()}`);
}

/** The reason goes beside the code where it fits, and else above. */
export function explained(indent: string, code: string, why: string, isOff = false): string[] {
  const line = `${indent}${isOff ? '# ' : ''}${code}`;
  const beside = `${line}  # ${escaped(why)}`;
  return why !== '' && beside.length <= WIDTH ? [beside] : [...commentLines(why, indent), line];
}
