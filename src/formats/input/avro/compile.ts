import type { FieldBindings } from '../../fields/field-catalog';
import { EntryKeys } from '../entry-keys';
import { MAX_DEPTH } from '../limits';
import { type AvroField, isNumber } from './avro-field';
import type { Part } from './flatten';
import { type MapEntries, type Program, Step } from './program';
import { type AvroType, branchesOf } from '../../avro/types';
import { widthOf } from './values';

export function compile(root: Part, bindings: FieldBindings): Program {
  const compiler = new Compiler(bindings);
  compiler.addPart(root);
  return compiler.finish();
}

function nullableStepOf(type: AvroType): Step | undefined {
  const kinds = branchesOf(type)
    .map(({ kind }) => kind)
    .join();
  return kinds === 'null,double' ? Step.NullOrDoubles : kinds === 'null,float' ? Step.NullOrFloats : undefined;
}

class Compiler {
  private readonly steps: number[] = [];
  private readonly types = new Map<AvroType, number>();
  private readonly maps: MapEntries[] = [];
  private certainScalars = 0;
  private leafCount = 0;
  /** The last step, unless something jumps to just behind it, which forbids making it longer. */
  private extensible = -1;

  constructor(private readonly bindings: FieldBindings) {}

  finish(): Program {
    this.add(Step.End);
    return {
      steps: Int32Array.from(this.steps),
      types: [...this.types.keys()],
      certainScalars: this.certainScalars,
      stateNames: this.bindings.stateNames,
      maps: this.maps,
    };
  }

  addPart(part: Part): void {
    if (part.kind === 'leaf') this.addLeaf(part);
    else if (part.kind === 'choice') this.addUnion(part.branches, (branch) => this.addPart(branch));
    else if (part.kind === 'samples') this.addCollection(part.leaf, () => this.addSamples(part));
    else if (part.kind === 'entries') this.addCollection(part.leaf, (items) => this.addEntries(part, items));
    else for (const field of part.fields) this.addPart(field.part);
  }

  private addCollection({ type }: AvroField, addItems: (items: AvroType) => void): void {
    const addBranch = (branch: AvroType): void => void ('items' in branch && addItems(branch.items));
    if (type.kind === 'union') this.addUnion(type.branches, addBranch);
    else addBranch(type);
  }

  private addSamples({ key, item }: Part & { kind: 'samples' }): void {
    const { certainScalars, leafCount } = this;
    const at = this.add(Step.Samples);
    if (key) this.addLeaf(key);
    this.addPart(item);
    this.add(Step.End);
    this.steps[at + 1] = this.steps.length;
    // The element itself is counted with its block.
    this.steps[at + 2] = Math.max(0, this.leafCount - leafCount - 1);
    this.certainScalars = certainScalars;
  }

  private addEntries({ leaf, entries }: Part & { kind: 'entries' }, items: AvroType): void {
    const at = this.add(Step.Entries);
    const starts = entries.map(({ part }) => {
      const start = this.steps.length;
      this.addPart(part);
      this.add(Step.End);
      return start;
    });
    const keys = new EntryKeys(
      leaf.path,
      entries.map(({ key }) => key),
      this.bindings,
    );
    this.steps[at + 1] = this.steps.length;
    this.steps[at + 2] = this.maps.push({ keys, starts, items, depth: leaf.path.length + 1 }) - 1;
  }

  private addLeaf(leaf: AvroField): void {
    const mark = this.bindings.markOf(leaf.name);
    const stateShape = this.bindings.stateShapeOf(leaf);
    const shape = leaf.shape ?? stateShape ?? this.bindings.mixedShapeOf(leaf);
    const slot = shape ? this.bindings.slotOf(leaf.name, shape) : -1;
    const depth = leaf.path.length;
    this.leafCount++;
    const isScalar = slot >= 0 && leaf.shape === 'scalar';
    const nullable = isScalar ? nullableStepOf(leaf.type) : undefined;
    if (isScalar && !leaf.isOptional && (leaf.type.kind !== 'union' || nullable !== undefined)) this.certainScalars++;
    const addBranch = (type: AvroType): void => {
      const isTooDeep = type.kind === 'array' && depth >= MAX_DEPTH;
      if (slot < 0 || type.kind === 'null' || isTooDeep) this.addSkip(type, depth);
      else if (leaf.shape || (!stateShape && isNumber(type))) this.addRead(type, slot);
      else if (!stateShape && shape === 'array' && 'items' in type)
        this.add(Step.MixedArray, slot, this.indexOf(type.items));
      else if (!stateShape) this.addSkip(type, depth);
      else if (type.kind === 'array') this.add(Step.States, slot, this.indexOf(type.items));
      else this.add(Step.State, slot, this.indexOf(type));
    };
    if (mark >= 0) this.add(Step.MarkStart, mark, this.indexOf(leaf.type));
    if (nullable !== undefined) this.addToRun(nullable, slot);
    else if (leaf.type.kind === 'union') this.addUnion(branchesOf(leaf.type), addBranch);
    else addBranch(leaf.type);
    if (mark >= 0) this.add(Step.MarkEnd, mark);
  }

  private addRead(type: AvroType, slot: number): void {
    if (type.kind === 'double') this.addToRun(Step.Doubles, slot);
    else if (type.kind === 'float') this.addToRun(Step.Floats, slot);
    else if (type.kind === 'int' || type.kind === 'long') this.add(Step.Long, slot);
    else if (type.kind === 'array') this.add(Step.Array, slot, this.indexOf(type.items));
    else this.add(Step.Number, slot, this.indexOf(type));
  }

  /** Neighbouring fields that go to neighbouring slots share a step. */
  private addToRun(step: Step, slot: number): void {
    const { steps, extensible: last } = this;
    if (this.lastIs(step) && steps[last + 1] + steps[last + 2] === slot) steps[last + 2]++;
    else this.add(step, slot, 1);
  }

  private addSkip(type: AvroType, depth: number): void {
    const width = widthOf(type);
    if (width === 0) return;
    if (width > 0 && width <= 1024) {
      if (this.lastIs(Step.SkipBytes)) this.steps[this.extensible + 1] += width;
      else this.add(Step.SkipBytes, width);
    } else if (type.kind === 'int' || type.kind === 'long') this.add(Step.SkipLong);
    else if (type.kind === 'string' || type.kind === 'bytes') this.add(Step.SkipSized);
    else this.add(Step.SkipValue, this.indexOf(type), depth);
  }

  private addUnion<T>(branches: readonly T[], addBranch: (branch: T) => void): void {
    const { steps } = this;
    this.add(Step.Union, branches.length);
    const table = steps.length;
    for (let index = 0; index < branches.length; index++) steps.push(0);
    const exits: number[] = [];
    branches.forEach((branch, index) => {
      const start = steps.length;
      this.extensible = -1;
      addBranch(branch);
      steps[table + index] = start;
      if (steps.length === start) exits.push(table + index);
      else if (index < branches.length - 1) exits.push(this.add(Step.Jump) + 1);
    });
    for (const exit of exits) steps[exit] = steps.length;
    this.extensible = -1;
  }

  private lastIs(step: Step): boolean {
    return this.extensible >= 0 && (this.steps[this.extensible] as Step) === step;
  }

  private add(step: Step, first = 0, second = 0): number {
    this.extensible = this.steps.length;
    this.steps.push(step, first, second);
    return this.extensible;
  }

  private indexOf(type: AvroType): number {
    const index = this.types.get(type) ?? this.types.size;
    this.types.set(type, index);
    return index;
  }
}
