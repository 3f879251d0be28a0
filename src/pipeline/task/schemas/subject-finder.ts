import { Fault } from '../../../core/fault';
import type { OutputSpec } from '../../../core/output-spec';
import { KEY_GROUP } from '../../../formats/fields/field-names';
import type { SchemaId } from '../../../formats/registered-schema';
import { NO_REGISTRY } from '../../../ports/no-registry';
import { type PreviousSchemaPorts, recallSchema } from '../output/previous-schema';
import type { DecodeNeed, TopicDecoder } from '../../../formats/input/topic-decoder';
import type { Log } from '../../../ports/observer';
import type { SchemaSource } from '../../../ports/registry';

export interface SubjectPorts extends PreviousSchemaPorts {
  readonly sourceRegistry: SchemaSource;
  readonly observer: { readonly log: Log };
}

/** Reads what the subjects of a topic and of its outputs say of its fields. */
export class SubjectFinder {
  readonly subject: string;
  /** Whether the registry has given the schema of any key. */
  hasKeySchema = false;
  /** The outputs for which the recall found nothing. Taking one out spares asking again before it is first prepared. */
  readonly newOutputs = new Set<OutputSpec>();
  private hasToldOfPlainKeys = false;
  private hasRecalledOutputs = false;
  private hasAskedForAliases = false;
  /** Undefined before the first answer. */
  private hadSubject: boolean | undefined = undefined;

  constructor(
    private readonly topic: string,
    private readonly specs: readonly OutputSpec[],
    private readonly decoder: TopicDecoder,
    private readonly context: SubjectPorts,
  ) {
    this.subject = `${topic}-value`;
  }

  /** Asks once, and gives whether the decoder now has what it needed. */
  async find(need: DecodeNeed): Promise<boolean> {
    if (need.kind === 'json_subject') return this.findForJson().then(() => true);
    if (need.kind === 'key_schema') return this.findForKey(need.id);
    const schema = await this.context.sourceRegistry.schemaById(need.id, this.subject);
    if (!schema) return false;
    await this.findForIds();
    this.decoder.addSchema(schema);
    return true;
  }

  /** As `find`. Binary keys can look framed, so an unknown id only counts where keys are meant to have a schema. */
  async findForKey(id: SchemaId): Promise<boolean> {
    const { sourceRegistry, observer } = this.context;
    const { topic } = this;
    const subject = `${topic}-key`;
    const isMeant =
      this.hasKeySchema ||
      typeof id === 'string' ||
      this.specs.some(({ groupBy }) => groupBy.some((name) => name.startsWith(`${KEY_GROUP}.`)));
    const unlessRefused = (error: unknown): undefined => {
      if (isMeant || !(error instanceof Fault) || error.code === 'registry_unreachable') throw error;
    };
    const schema = await sourceRegistry.schemaById(id, subject).catch(unlessRefused);
    const hasSubject = isMeant || (await sourceRegistry.latest(subject).catch(unlessRefused)) !== undefined;
    if (!schema && hasSubject) return false;
    this.hasKeySchema ||= hasSubject;
    this.decoder.keys.add(id, schema);
    if (schema || this.hasToldOfPlainKeys) return true;
    this.hasToldOfPlainKeys = true;
    const message =
      `Keys of ${topic} begin like a frame with the schema id ${id}, but the source registry shows neither that nor the ` +
      `subject ${subject}. They are taken as bytes. If they have a schema, check SCHEMA_REGISTRY_URL and the right to read it.`;
    observer.log({ level: 'warn', source: 'schema', topic, message });
    return true;
  }

  async findForJson(): Promise<void> {
    const schema = await this.context.sourceRegistry.latest(this.subject);
    await this.recallOutputs();
    this.decoder.setJsonSubject(schema, this.context.clock.nowMs());
    if (!schema && this.hadSubject !== false && this.context.sourceRegistry !== NO_REGISTRY)
      this.logAbsence(this.hadSubject === true);
    this.hadSubject = schema !== undefined;
  }

  /** Before the first schema that a record names counts, since that decides what its fields are called and which are read. */
  async findForIds(): Promise<void> {
    await this.recallOutputs();
    if (this.hasAskedForAliases) return;
    try {
      const latest = await this.context.sourceRegistry.latest(this.subject);
      if (latest) this.decoder.addAliasesOf(latest);
    } catch (error) {
      // These records are read by id, so only an outage is worth waiting for.
      if (!(error instanceof Fault) || error.code === 'registry_unreachable') throw error;
    }
    this.hasAskedForAliases = true;
  }

  /** Otherwise a run's first records would decide the names and shapes that earlier runs have settled. */
  private async recallOutputs(): Promise<void> {
    if (this.hasRecalledOutputs) return;
    const schemas = await Promise.all(this.specs.map((spec) => recallSchema(spec, this.context)));
    // Partitions wait side by side, and another may have come first.
    if (this.hasRecalledOutputs) return;
    this.hasRecalledOutputs = true;
    schemas.forEach((schema, index) =>
      schema ? this.decoder.recallOutput(this.specs[index], schema.text) : this.newOutputs.add(this.specs[index]),
    );
  }

  /** Some registries answer a denial with "not found", so an absent subject may be a mistake. */
  private logAbsence(hadSubject: boolean): void {
    const { topic, subject } = this;
    const effect = hadSubject
      ? `no longer shows the subject ${subject}. Its last version stays in force until the topic is next started.`
      : `has no subject ${subject}, so the fields of ${topic} are taken from its JSON messages.`;
    this.context.observer.log({
      level: hadSubject ? 'warn' : 'info',
      source: 'schema',
      topic,
      message: `The source registry ${effect} If the subject exists, check SCHEMA_REGISTRY_URL and the right to read it.`,
    });
  }
}
