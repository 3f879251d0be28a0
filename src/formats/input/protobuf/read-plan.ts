import type { FieldBindings } from '../../fields/field-catalog';
import type { Part } from '../avro/flatten';
import { EntryKeys } from '../entry-keys';
import { Kind, type ProtoField, type ProtoMessage, type ProtoType, Wire } from './proto-types';
import { zeroOf } from './proto-values';

/** Field numbers below this are found in a list. */
export const DENSE_NUMBERS = 2048;

/** Where one value goes. */
export class Target {
  /** A scalar slot, or for a whole repeated field an array slot. */
  slot = -1;
  mark = -1;
  /** Its place in the plan's `markedTypes`. */
  markedIndex = -1;
  isState = false;
  /** What its slot gets where it is absent and has no presence. */
  zero = 0;
  plan: MessagePlan | undefined = undefined;
  /** Equal to the row's once a message has been met in it. Protobuf merges a message that comes twice. */
  stamp = 0;

  constructor(readonly type: ProtoType) {}

  get isWanted(): boolean {
    return this.slot >= 0 || this.mark >= 0 || this.plan !== undefined;
  }
}

export const enum Use {
  Skip,
  Value,
  Array,
  Samples,
  Entries,
}

/** The member of a `oneof` that a row has had last. */
export interface Choice {
  stamp: number;
  step: FieldStep | undefined;
}

export class FieldStep {
  use = Use.Skip;
  /** Its tag, where it is a double or a float that only goes to a slot. */
  doubleTag = 0;
  floatTag = 0;
  /** Of an exploded map. */
  key: Target | undefined = undefined;
  entries: { readonly keys: EntryKeys; readonly targets: readonly Target[] } | undefined = undefined;
  choice: Choice | undefined = undefined;
  /** For an array whose parts lie apart: the `visit` in which all of them have been gathered. */
  gatheredIn = 0;

  constructor(
    readonly field: ProtoField,
    public target: Target,
  ) {}
}

export interface MessagePlan {
  readonly denseSteps: readonly (FieldStep | undefined)[];
  readonly steps: ReadonlyMap<number, FieldStep>;
  /** Those of its fields that are zero where they are absent. */
  readonly implicit: readonly Target[];
}

/** Binds the fields of a message to a topic's slots and marks. */
export class ReadPlanner {
  readonly markedTypes: ProtoType[] = [];

  constructor(private readonly bindings: FieldBindings) {}

  /** The parts of `part` follow the message's fields. */
  planOf(message: ProtoMessage, part: Part & { kind: 'fields' }): MessagePlan {
    const choices = new Map<string, Choice>();
    const steps = new Map<number, FieldStep>();
    const denseSteps: (FieldStep | undefined)[] = [];
    message.fields.forEach((field, index) => {
      const step = this.stepOf(field, part.fields[index].part);
      const isShared =
        field.oneof !== undefined && message.fields.some((other) => other !== field && other.oneof === field.oneof);
      if (isShared) choices.set(field.oneof, (step.choice = choices.get(field.oneof) ?? { stamp: 0, step: undefined }));
      const { slot, mark, type } = step.target;
      const isPlain = step.use === Use.Value && slot >= 0 && mark < 0 && !step.choice;
      if (isPlain && type.kind === Kind.Double) step.doubleTag = (field.number << 3) | Wire.Fixed64;
      if (isPlain && type.kind === Kind.Float) step.floatTag = (field.number << 3) | Wire.Fixed32;
      steps.set(field.number, step);
      while (field.number < DENSE_NUMBERS && denseSteps.length <= field.number) denseSteps.push(undefined);
      if (field.number < DENSE_NUMBERS) denseSteps[field.number] = step;
    });
    const implicit = [...steps.values()].filter(({ field, use }) => field.label === 'implicit' && use === Use.Value);
    return { denseSteps, steps, implicit: implicit.map((step) => step.target) };
  }

  private stepOf(field: ProtoField, part: Part): FieldStep {
    const [keyType, valueType = field.type] =
      field.label === 'map' ? (field.type.message?.fields.map(({ type }) => type) ?? []) : [];
    const step = new FieldStep(field, new Target(valueType));
    if (part.kind === 'samples') {
      step.use = Use.Samples;
      step.key = part.key && this.targetOf(keyType, part.key);
      step.target = this.targetOf(valueType, part.item);
    } else if (part.kind === 'entries') {
      step.use = Use.Entries;
      const keys = new EntryKeys(
        part.leaf.path,
        part.entries.map(({ key }) => key),
        this.bindings,
      );
      step.entries = { keys, targets: part.entries.map((entry) => this.targetOf(valueType, entry.part)) };
    } else if (field.label !== 'map') {
      step.target = this.targetOf(field.type, part);
      if (field.label === 'repeated') step.use = step.target.slot >= 0 ? Use.Array : Use.Skip;
      else if (step.target.isWanted) step.use = Use.Value;
    }
    return step;
  }

  private targetOf(type: ProtoType, part: Part): Target {
    const { bindings } = this;
    // The last branch of a message that may be absent is the message.
    if (part.kind === 'choice') return this.targetOf(type, part.branches[part.branches.length - 1]);
    const target = new Target(type);
    if (part.kind === 'fields' && type.message) target.plan = this.planOf(type.message, part);
    if (part.kind !== 'leaf' || type.kind === Kind.Message) return target;
    const shape = part.shape ?? bindings.stateShapeOf(part);
    target.slot = shape ? bindings.slotOf(part.name, shape) : -1;
    target.isState = target.slot >= 0 && !part.shape;
    if (target.isState) target.zero = bindings.stateNames.codeOf(String(zeroOf(type)));
    target.mark = bindings.markOf(part.name);
    if (target.mark >= 0) target.markedIndex = this.markedTypes.push(type) - 1;
    return target;
  }
}
