import type { Signal } from '../../core/signals/signal';
import { maxGapMsOf, operationsOf, PLAIN_GAUGE } from '../../core/signals/signal-settings';
import type { StateNames } from '../../core/signals/state-names';
import { needsOrder } from '../../core/statistics/operations';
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

function hasCodes({ hasBooleans, hasText }: SlotField): boolean {
  return hasBooleans === true || hasText === true;
}

/** One output's part of a topic's fields. */
export class SelectedFields {
  /** Open windows depend on this order and these shapes, so a field stays even when it is no longer written. */
  private readonly shapes = new Map<SlotField, OutputField['shape']>();

  constructor(
    readonly selection: FieldSelection,
    private readonly slots: FieldSlots,
    private readonly stateNames: StateNames,
  ) {}

  writes(field: SlotField): boolean {
    const names = this.slots.aliases.namesOf(field.name);
    const isCurrent = this.slots.find(field.name) === field;
    if (!isCurrent || !this.selection.measures(names)) return false;
    if (field.isNumeric || this.readsCodes(field, names)) return true;
    return (field.isOnRequest === true || !hasCodes(field)) && this.selection.givesExactly(names);
  }

  private readsCodes({ hasBooleans, hasText }: SlotField, names: readonly string[]): boolean {
    return (
      (hasBooleans === true && this.selection.readsBooleans(names)) ||
      (hasText === true && this.selection.readsText(names))
    );
  }

  private signalOf(field: SlotField): Signal | undefined {
    const { selection } = this;
    const names = this.slots.aliases.namesOf(field.name);
    const settings = selection.settingsOf(names);
    const operations = operationsOf(settings, selection.spec);
    if (settings === PLAIN_GAUGE && !hasCodes(field) && !operations.some(needsOrder)) return undefined;
    return {
      ...settings,
      operations,
      maxGapMs: maxGapMsOf(selection.spec, settings),
      states: settings.states ?? [...new Set([...(field.symbols ?? []), ...(field.hasBooleans ? ['true'] : [])])],
      isFloat: field.isFloat === true,
      hasCodes: hasCodes(field),
      readsBooleans: selection.readsBooleans(names),
      names: this.stateNames,
    };
  }

  measured(): OutputField[] {
    const { selection, slots, shapes } = this;
    for (const field of slots.all()) {
      const names = slots.aliases.namesOf(field.name);
      if (shapes.has(field) || !selection.measures(names)) continue;
      if (hasCodes(field) && !this.writes(field)) continue;
      shapes.set(field, field.shape === 'array' && selection.pools(names) ? 'pooled' : field.shape);
    }
    return [...shapes].map(([field, shape]) => {
      const { name, slot } = field;
      const signal = this.signalOf(field);
      // The source's unit is not that of a converted value.
      const units = signal?.units ?? ((signal?.scale ?? signal?.offset) === undefined ? field.units : undefined);
      const sourceType =
        field.isNumeric || field.isOnRequest || !hasCodes(field) ? undefined : field.hasText ? 'text' : 'boolean';
      const aliases = slots.aliases.namesOf(name).filter((one) => one !== name);
      return {
        name,
        shape,
        slot,
        units,
        isWritten: this.writes(field),
        aliases,
        ...(selection.spec.hasFieldDocs && { doc: field.doc }),
        ...(signal && { signal, sourceType }),
      };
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
    for (const field of this.shapes.keys()) {
      const signal = selection.spec.signals && this.writes(field) ? this.signalOf(field) : undefined;
      if (!signal?.operations.includes('share') || signal.states.length > 0) continue;
      skipped.set(field.name, {
        name: field.name,
        reason: 'no share, since fields gives no states',
        isUnreadNumber: false,
      });
    }
    return [...skipped.values()];
  }
}
