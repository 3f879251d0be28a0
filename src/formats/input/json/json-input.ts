import type { FieldCatalog } from '../../fields/field-catalog';
import { Evidence } from '../../fields/field-slots';
import type { WrittenField } from '../../fields/output-fields';
import type { Frame } from '../frame';
import type { SourceSchema } from '../input-format';
import { ConnectEnvelopes } from './connect-envelopes';
import { JsonSource } from './json-source';
import { SubjectChecks } from './subject-checks';

/** A topic's JSON messages that carry no schema id, through the versions of its subject. */
export class JsonInput {
  /** Absent until the registry has said whether there is a subject. */
  source: JsonSource | undefined = undefined;
  /** What earlier runs have written. Without a subject, nothing else says which fields the topic has had. */
  readonly written: WrittenField[] = [];
  private readonly envelopes: ConnectEnvelopes;
  private readonly subjectChecks = new SubjectChecks();
  private subjectId: number | undefined = undefined;
  private declaresEnvelope = false;

  constructor(
    topic: string,
    private readonly catalog: FieldCatalog,
  ) {
    this.envelopes = new ConnectEnvelopes(topic, catalog, this.written);
  }

  /** A subject that has gone stays in force. `schema` has been shaped for the catalog. Throws a `Fault`. */
  setSubject(subject: { id: number; schema: SourceSchema } | undefined, nowMs: number): void {
    if (subject && !subject.schema.isOpen && subject.id !== this.subjectId) {
      this.catalog.addSchema(subject.id, subject.schema);
      this.use(subject.schema);
      this.subjectId = subject.id;
      this.declaresEnvelope = subject.schema.fields.some(({ path }) => path[0] === 'payload');
    } else if (!this.source) {
      for (const { name, shape, isNumeric } of this.written) {
        this.catalog.addNumeric(name, shape ?? 'array', shape ? Evidence.Certain : Evidence.Guess, isNumeric);
      }
      this.use(undefined);
    }
    if (this.source?.clash) throw this.source.clash;
    this.subjectChecks.noteAnswer(nowMs);
  }

  bindAgain(): void {
    if (this.source) this.use(this.source.schema);
    this.envelopes.bindAgain();
  }

  /** Of an envelope, only the payload is left in the frame. Throws `Malformed` or a `Fault`. */
  sourceOf(frame: Frame): JsonSource | undefined {
    return this.source && !this.declaresEnvelope ? (this.envelopes.open(frame) ?? this.source) : this.source;
  }

  /** Takes in what the source's last record has shown. On `ask` that waits for `setSubject`. Throws a `Fault`. */
  settle(source: JsonSource, nowMs: number): 'read' | 'ask' | 'new_slots' {
    const hasNewNumber = source.hasNews && source.learn();
    if (source !== this.source) {
      if (source.clash) throw source.clash;
      return 'read';
    }
    if (hasNewNumber && !source.schema) return 'new_slots';
    if (hasNewNumber) this.subjectChecks.noteNewNumber();
    // A subject may settle a clash. If none does, `setSubject` throws it.
    if (source.clash) return 'ask';
    return this.subjectChecks.mustAsk(!source.schema || source.hasUndeclaredNumber, nowMs) ? 'ask' : 'read';
  }

  private use(schema: SourceSchema | undefined): void {
    this.catalog.forgetMessageNotes();
    this.source = new JsonSource(this.catalog, schema);
  }
}
