import type { FieldSelection } from './field-names';
import type { FieldSlots, SlotField } from './field-slots';
import type { OutputField, SkippedField } from './output-fields';

/** Why a field's values get no statistics, whatever the settings. */
export interface FieldNote {
  /** Absent for a numeric field that no output wants, since each output has its own reason. */
  readonly reason?: string;
  /** Where the values are or hold numbers: whether they stay unread even if the name has statistics. */
  readonly unread?: 'always' | 'unless_written';
  readonly example?: string;
}

/** One output's part of a topic's fields. */
export class SelectedFields {
  /** Open windows depend on this order and these shapes, so a field stays even when it is no longer written. */
  private readonly shapes = new Map<SlotField, OutputField['shape']>();

  constructor(
    readonly selection: FieldSelection,
    private readonly slots: FieldSlots,
  ) {}

  writes(field: SlotField): boolean {
    const names = this.slots.aliases.namesOf(field.name);
    const isCurrent = this.slots.find(field.name) === field;
    return isCurrent && this.selection.measures(names) && (field.isNumeric || this.selection.givesExactly(names));
  }

  measured(): OutputField[] {
    const { selection, slots, shapes } = this;
    for (const field of slots.all()) {
      const names = slots.aliases.namesOf(field.name);
      if (shapes.has(field) || !selection.measures(names)) continue;
      shapes.set(field, field.shape === 'array' && selection.pools(names) ? 'pooled' : field.shape);
    }
    return [...shapes].map(([field, shape]) => {
      const { name, slot, units } = field;
      const aliases = slots.aliases.namesOf(name).filter((one) => one !== name);
      return { name, shape, slot, units, isWritten: this.writes(field), aliases };
    });
  }

  /** A later note on a name replaces an earlier one. */
  skipped(notes: readonly (readonly [string, FieldNote])[]): SkippedField[] {
    const { selection, slots } = this;
    const skipped = new Map<string, SkippedField>();
    for (const [name, note] of [...slots.all().map((field): [string, FieldNote] => [field.name, {}]), ...notes]) {
      const names = slots.aliases.namesOf(name);
      const field = slots.find(name);
      const bySetting = selection.reasonToSkip(names);
      const reason = field ? (bySetting ?? note.reason) : (note.reason ?? bySetting);
      if (reason === undefined || selection.groupsBy(names)) continue;
      if (field && this.writes(field) && note.unread !== 'always') continue;
      const isUnreadNumber = note.unread !== undefined && bySetting === undefined && !selection.takesTimeFrom(names);
      skipped.set(name, { name, reason, isUnreadNumber, example: isUnreadNumber ? note.example : undefined });
    }
    return [...skipped.values()];
  }
}
