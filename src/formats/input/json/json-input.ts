import type { FieldCatalog } from '../../fields/field-catalog';
import { Evidence } from '../../fields/field-slots';
import type { WrittenField } from '../../fields/output-fields';
import type { ColumnStore } from '../column-store';
import type { SourceSchema } from '../input-format';
import { JsonSource } from './json-source';
import type { JsonScanner } from './scanner';
import { SubjectChecks } from './subject-checks';

/** A topic's JSON messages, which carry no schema id, through the versions of its subject. */
export class JsonInput {
  /** Absent until the registry has said whether there is a subject. */
  source: JsonSource | undefined = undefined;
  /** What earlier runs have written. Without a subject, nothing else says which fields the topic has had. */
  readonly written: WrittenField[] = [];
  private readonly subjectChecks = new SubjectChecks();
  private subjectId: number | undefined = undefined;

  constructor(
    private readonly catalog: FieldCatalog,
    private readonly scanner: JsonScanner,
  ) {}

  /** A subject that has gone stays in force. Throws a `Fault`. */
  setSubject(subject: { id: number; schema: SourceSchema } | undefined, nowMs: number): void {
    if (subject && subject.id !== this.subjectId) {
      this.catalog.addSchema(subject.id, subject.schema.fields);
      this.source = new JsonSource(this.catalog, this.scanner, subject.schema);
      this.subjectId = subject.id;
    } else if (!this.source) {
      for (const { name, shape, isNumeric } of this.written) {
        this.catalog.addNumeric(name, shape ?? 'array', shape ? Evidence.Certain : Evidence.Guess, isNumeric);
      }
      this.source = new JsonSource(this.catalog, this.scanner, undefined);
    }
    if (this.source.clash) throw this.source.clash;
    this.subjectChecks.noteAnswer(nowMs);
  }

  bindAgain(): void {
    this.source &&= new JsonSource(this.catalog, this.scanner, this.source.schema);
  }

  /** Reads the object at the scanner. On `ask` it waits for `setSubject`. Throws `Malformed`. */
  read(source: JsonSource, store: ColumnStore, wasDecoded: boolean, nowMs: number): 'read' | 'ask' | 'new_slots' {
    source.read(store, wasDecoded);
    if (source.hasNews && source.learn()) {
      if (!source.schema) return 'new_slots';
      this.subjectChecks.noteNewNumber();
    }
    // A subject may settle a clash. If none does, `setSubject` throws it.
    if (source.clash) return 'ask';
    return this.subjectChecks.mustAsk(!source.schema || source.hasUndeclaredNumber, nowMs) ? 'ask' : 'read';
  }
}
