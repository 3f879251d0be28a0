import type { FieldTest, ValueTest } from '../../core/signals/signal-settings';
import type { FieldBindings } from '../fields/field-catalog';
import { validName } from '../fields/field-names';
import type { MarkedFields } from '../fields/marked-fields';
import { MARK_SIZE } from './column-store';
import type { GroupValue } from './groups/group-value';

type Predicate = (value: NonNullable<GroupValue>) => boolean;

function numberOf(value: NonNullable<GroupValue>): number {
  return Buffer.isBuffer(value) || (typeof value === 'string' && value.trim() === '') ? NaN : Number(value);
}

/** A float field holds 0.1 as 0.10000000149. */
function isSameNumber(value: number, written: number): boolean {
  return value === written || (value === Math.fround(written) && !Number.isInteger(written));
}

function predicateOf(test: ValueTest): Predicate {
  if ('not' in test) {
    const inner = predicateOf(test.not);
    return (value) => !inner(value);
  }
  if (!('values' in test)) {
    const { min = -Infinity, max = Infinity } = test;
    return (value) => {
      const number = numberOf(value);
      return (number >= min || isSameNumber(number, min)) && (number <= max || isSameNumber(number, max));
    };
  }
  const texts = new Set(test.values);
  const numbers = test.values.map(numberOf);
  const truths = [/^(?:false|no|off|0)$/i, /^(?:true|yes|on|1)$/i].map((word) =>
    test.values.some((one) => word.test(one)),
  );
  return (value) => {
    if (typeof value === 'boolean') return truths[Number(value)];
    if (typeof value === 'number') return numbers.some((written) => isSameNumber(value, written));
    return texts.has(value.toString());
  };
}

/** One output's `where`. */
export class RecordFilter {
  private readonly predicates: readonly Predicate[];
  private marks: readonly number[] = [];

  constructor(
    private readonly tests: readonly FieldTest[],
    private readonly bindings: FieldBindings,
  ) {
    this.predicates = tests.map(({ test }) => predicateOf(test));
    this.bind();
  }

  bind(): void {
    this.marks = this.tests.map(({ field }) => this.bindings.markOf(validName(field)));
  }

  passes(source: MarkedFields, marks: Int32Array, markBase: number): boolean {
    for (let index = 0; index < this.marks.length; index++) {
      const at = markBase + this.marks[index] * MARK_SIZE;
      const value = marks[at] < 0 ? null : source.groupValueAt(marks[at], marks[at + 1], marks[at + 2]);
      if (value === null || Number.isNaN(value) || !this.predicates[index](value)) return false;
    }
    return true;
  }
}
