import { Fault } from '../../../core/fault';
import type { OutputSpec } from '../../../core/output-spec';
import type { TopicDecoder } from '../../../formats/input/topic-decoder';
import type { Clock } from '../../../ports/clock';
import type { Log } from '../../../ports/observer';
import type { SchemaSource } from '../../../ports/registry';

export interface SubjectPorts {
  readonly sourceRegistry: SchemaSource;
  readonly internalRegistry: SchemaSource;
  readonly clock: Clock;
  readonly observer: { readonly log: Log };
}

/** Reads what the subjects of a topic and of its outputs say of its fields. */
export class SubjectFinder {
  readonly subject: string;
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

  async findForJson(): Promise<void> {
    const schema = await this.context.sourceRegistry.latest(this.subject);
    await this.recallOutputs();
    this.decoder.setJsonSubject(schema, this.context.clock.nowMs());
    if (!schema && this.hadSubject !== false) this.logAbsence(this.hadSubject === true);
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
    const { internalRegistry } = this.context;
    const schemas = await Promise.all(this.specs.map((spec) => internalRegistry.latest(`${spec.outputTopic}-value`)));
    // Partitions wait side by side, and another may have come first.
    if (this.hasRecalledOutputs) return;
    this.hasRecalledOutputs = true;
    schemas.forEach((schema, index) => schema && this.decoder.recallOutput(this.specs[index], schema.text));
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
