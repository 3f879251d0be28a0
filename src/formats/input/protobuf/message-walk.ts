import { FALSE_CODE, type StateNames, TRUE_CODE } from '../../../core/signals/state-names';
import type { ColumnStore } from '../column-store';
import { copyDoubles, copyFloats } from '../copy-numbers';
import { Kind, Wire } from './proto-types';
import { isPacked, readExact, readNumber, skipField } from './proto-values';
import { DENSE_NUMBERS, type FieldStep, type MessagePlan, type Target, Use } from './read-plan';
import { type WireCursor, WRONG_WIRE } from './wire-cursor';

/** Stamps stay small integers. One would have to be a billion rows old to be taken for new. */
const STAMP_MASK = 2 ** 30 - 1;
let lastStamp = 0;

function newStamp(): number {
  return (lastStamp = (lastStamp & STAMP_MASK) + 1);
}

/** Walks a message's bytes into the columns, by a plan. All its methods throw `Malformed`. */
export class MessageWalk {
  private store!: ColumnStore;
  /** Tells the current row from all others. */
  private stamp = 0;
  /** Where the key and the value of the last map entry begin, or -1. */
  private keyAt = -1;
  private valueAt = -1;

  constructor(
    private readonly cursor: WireCursor,
    private readonly stateNames: StateNames,
  ) {}

  read(plan: MessagePlan, store: ColumnStore): void {
    this.store = store;
    this.stamp = newStamp();
    this.setZeros(plan);
    this.readFields(plan, 1);
  }

  /** `depth` is the number of messages around the fields. */
  private readFields({ denseSteps, steps }: MessagePlan, depth: number): void {
    const { cursor, store } = this;
    const visit = newStamp();
    for (; cursor.position < cursor.end; cursor.countValues(1)) {
      const tag = cursor.readTag();
      const number = tag >>> 3;
      const step =
        number < denseSteps.length ? denseSteps[number] : number < DENSE_NUMBERS ? undefined : steps.get(number);
      if (step === undefined) cursor.skip(tag & 7, depth);
      else if (tag === step.doubleTag) {
        store.scalars[store.scalarBase + step.target.slot] = cursor.view.getFloat64(cursor.advance(8), true);
      } else if (tag === step.floatTag) {
        store.scalars[store.scalarBase + step.target.slot] = cursor.view.getFloat32(cursor.advance(4), true);
      } else this.readField(step, tag & 7, visit, depth);
    }
  }

  private readField(step: FieldStep, wire: Wire, visit: number, depth: number): void {
    const { cursor } = this;
    const { use, choice, field } = step;
    if (choice) {
      if (choice.stamp === this.stamp && choice.step && choice.step !== step) this.clear(choice.step);
      choice.stamp = this.stamp;
      choice.step = step;
    }
    if (use === Use.Skip || step.gatheredIn === visit) return skipField(cursor, field, wire, depth);
    if (use === Use.Array) return this.readArray(step, wire, visit, depth);
    if (isPacked(field, wire)) {
      const outerEnd = cursor.enterMessage(wire, depth);
      for (; cursor.position < cursor.end; cursor.countValues(1)) this.readSample(step, depth);
      cursor.leaveMessage(wire, outerEnd);
    } else if (use === Use.Value) this.readValue(step.target, depth);
    else if (use === Use.Samples) this.readSample(step, depth);
    else this.readEntry(step, depth);
  }

  private readValue(target: Target, depth: number): void {
    const { cursor, store } = this;
    const { type, plan } = target;
    const start = cursor.position;
    if (plan) {
      const outerEnd = cursor.enterMessage(type.wire, depth);
      if (target.stamp !== this.stamp) this.setZeros(plan);
      target.stamp = this.stamp;
      this.readFields(plan, depth + 1);
      return cursor.leaveMessage(type.wire, outerEnd);
    }
    if (target.slot >= 0) store.scalars[store.scalarBase + target.slot] = this.numberOf(target);
    else if (type.kind > Kind.Message) readExact(cursor, type);
    else cursor.skip(type.wire, depth);
    if (target.mark >= 0) store.setMark(target.mark, start, cursor.position, target.markedIndex);
  }

  numberOf({ type, isState }: Target): number {
    if (!isState) return readNumber(this.cursor, type);
    const value = readExact(this.cursor, type);
    return value === true ? TRUE_CODE : value === false ? FALSE_CODE : this.stateNames.codeOf(String(value));
  }

  private setZeros({ implicit }: MessagePlan): void {
    for (let index = 0; index < implicit.length; index++) this.setZero(implicit[index]);
  }

  /** A mark of no length stands for the zero of its type. */
  private setZero({ slot, zero, mark, markedIndex, plan }: Target): void {
    const { store } = this;
    if (slot >= 0) store.scalars[store.scalarBase + slot] = zero;
    if (mark >= 0) store.setMark(mark, 0, 0, markedIndex);
    if (plan) this.setZeros(plan);
  }

  /** A later member of its `oneof` has replaced the field. */
  private clear({ use, target, entries }: FieldStep): void {
    const { store } = this;
    this.cursor.countValues(1);
    if (use === Use.Array) store.endArray(target.slot, store.elementCount);
    for (const one of entries?.targets ?? (use === Use.Value ? [target] : [])) {
      if (one.slot >= 0) store.scalars[store.scalarBase + one.slot] = NaN;
      if (one.mark >= 0) store.setMark(one.mark, -1, -1, 0);
      one.stamp = 0;
      one.plan?.steps.forEach((step) => this.clear(step));
    }
  }

  private readArray(step: FieldStep, wire: Wire, visit: number, depth: number): void {
    const { cursor, store } = this;
    const { slot } = step.target;
    const length = store.arrayLengths[store.arrayBase + slot];
    const start = store.arrayStarts[store.arrayBase + slot];
    const isApart = length > 0 && start + length !== store.elementCount;
    const newStart = store.elementCount - (isApart ? 0 : length);
    if (isApart) {
      cursor.countValues(length);
      store.roomForElements(length).copyWithin(newStart, start, start + length);
      store.elementCount += length;
    }
    this.readElements(step, wire, depth);
    // Arrays that take turns would be moved for each element, so the rest of this one is gathered now.
    if (isApart) {
      const resumeAt = cursor.position;
      while (cursor.position < cursor.end) {
        const tag = cursor.readTag();
        cursor.countValues(1);
        if (tag >>> 3 === step.field.number) this.readElements(step, tag & 7, depth);
        else cursor.skip(tag & 7, depth);
      }
      cursor.position = resumeAt;
      step.gatheredIn = visit;
    }
    store.endArray(slot, newStart);
  }

  private readElements({ field, target }: FieldStep, wire: Wire, depth: number): void {
    const { cursor, store } = this;
    if (!isPacked(field, wire)) {
      store.roomForElements(1)[store.elementCount++] = this.numberOf(target);
      return;
    }
    const outerEnd = cursor.enterMessage(wire, depth);
    const width = target.type.kind === Kind.Double ? 8 : target.type.kind === Kind.Float ? 4 : 0;
    if (width > 0) {
      const count = Math.ceil((cursor.end - cursor.position) / width);
      cursor.countValues(count);
      const start = cursor.advance(count * width);
      (width === 8 ? copyDoubles : copyFloats)(
        cursor.view,
        start,
        store.roomForElements(count),
        store.elementCount,
        count,
      );
      store.elementCount += count;
    }
    for (; cursor.position < cursor.end; cursor.countValues(1)) {
      store.roomForElements(1)[store.elementCount++] = this.numberOf(target);
    }
    cursor.leaveMessage(wire, outerEnd);
  }

  private readSample(step: FieldStep, depth: number): void {
    const { cursor, store, stamp } = this;
    store.enterSample();
    this.stamp = newStamp();
    if (step.key) {
      const outerEnd = this.enterEntry(step, depth);
      this.readAt(this.keyAt, step.key, depth + 1);
      this.readAt(this.valueAt, step.target, depth + 1);
      cursor.leaveMessage(Wire.Sized, outerEnd);
    } else this.readValue(step.target, depth);
    this.stamp = stamp;
    store.leaveSample();
  }

  private readEntry(step: FieldStep, depth: number): void {
    const { cursor } = this;
    const outerEnd = this.enterEntry(step, depth);
    const keyType = step.field.type.message?.fields[0].type;
    if (step.entries && keyType) {
      const { keys, targets } = step.entries;
      const isText = keyType.kind === Kind.String;
      let index: number;
      if (this.keyAt >= 0) cursor.position = this.keyAt;
      if (this.keyAt < 0) index = keys.indexOf(isText ? '' : keyType.kind === Kind.Bool ? 'false' : '0');
      else if (isText) index = keys.indexAt(cursor.bytes, cursor.advance(cursor.readLength()), cursor.position);
      else index = keys.indexOf(String(readExact(cursor, keyType)));
      if (index >= 0) this.readAt(this.valueAt, targets[index], depth + 1);
    }
    cursor.leaveMessage(Wire.Sized, outerEnd);
  }

  /** Finds the entry's key and value, which may come in either order or not at all. */
  private enterEntry({ field }: FieldStep, depth: number): number {
    const { cursor } = this;
    const outerEnd = cursor.enterMessage(Wire.Sized, depth);
    this.keyAt = this.valueAt = -1;
    while (cursor.position < cursor.end) {
      const tag = cursor.readTag();
      const own = field.type.message?.fields[(tag >>> 3) - 1];
      if (own && own.type.wire !== ((tag & 7) as Wire)) throw WRONG_WIRE;
      if (own?.number === 1) this.keyAt = cursor.position;
      else if (own) this.valueAt = cursor.position;
      cursor.countValues(1);
      cursor.skip(tag & 7, depth + 1);
    }
    return outerEnd;
  }

  private readAt(position: number, target: Target, depth: number): void {
    if (position < 0) return this.setZero(target);
    this.cursor.position = position;
    this.readValue(target, depth);
  }
}
