import { type JsonObject, isJsonObject } from '../../formats/avro/parse-schema';
import type { RegisteredSchema, SchemaId } from '../../formats/registered-schema';
import type { SchemaStore } from '../../ports/registry';
import type { RegistrySettings } from '../../settings/settings';
import type { HttpReply, HttpRequest } from '../http/http-client';
import { type RegistryRoutes, routesOf, schemaOfGuid, versionsOfId } from './registry-api';
import { type RegistryError, RegistryFaults, authorizationOf, isPassing } from './registry-faults';
import { SchemaCache } from './schema-cache';
import { Transport } from './transport';

const TIMEOUT_MS = 8000;
const MAX_REFERENCES = 200;
/** Only these codes say that something does not exist. Any other 404 may be a proxy's, and must drop no record. */
const NOT_FOUND_CODES = [40401, 40402, 40403];

export type RequestListener = (outcome: 'ok' | 'error', durationMs: number) => void;

interface Reference {
  readonly name: string;
  readonly subject: string;
  readonly version: number;
}

function errorIn(json: unknown): RegistryError | undefined {
  if (!isJsonObject(json) || typeof json.error_code !== 'number') return undefined;
  return { code: json.error_code, message: typeof json.message === 'string' ? json.message : `${json.error_code}` };
}

const isSuccess = (status: number): boolean => status >= 200 && status < 300;
const hasText = (body: JsonObject): boolean => typeof body.schema === 'string';
const hasId = (body: JsonObject): boolean => Number.isInteger(body.id);
const objectsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isJsonObject) : []);

/** Gives the prefix, such as `:.staging:`, of a subject outside the default context, and otherwise nothing. */
const contextOf = (subject: unknown): string => /^:\.[^:]*:/.exec(String(subject))?.[0] ?? '';

/** A reference that names no context means that of the schema which holds it. */
function referencesIn(body: JsonObject, context: string): Reference[] {
  return objectsIn(body.references).map(({ name, subject, version }) => ({
    name: String(name),
    subject: `${contextOf(subject) ? '' : context}${String(subject)}`,
    version: Number(version),
  }));
}

/** One schema registry. It never reads or changes compatibility settings. */
export class RegistryClient implements SchemaStore {
  private readonly routes: RegistryRoutes;
  private readonly transport: Transport;
  private readonly faults: RegistryFaults;
  private readonly inFlight = new Map<string, Promise<unknown>>();
  private readonly cache = new SchemaCache();

  constructor(
    settings: RegistrySettings,
    private readonly onRequest?: RequestListener,
    timeoutMs = TIMEOUT_MS,
  ) {
    this.routes = routesOf(settings.url, authorizationOf(settings));
    this.transport = new Transport(settings, timeoutMs);
    this.faults = new RegistryFaults(settings);
  }

  /**
   * A registry with contexts looks for the id under the subject in each of them, and then anywhere in the default one.
   * Other registries ignore the subject. So a topic without a subject of its own needs no second request.
   */
  schemaById(id: SchemaId, subject: string): Promise<RegisteredSchema | undefined> {
    const cached = this.cache.find(id, subject);
    if (cached) return Promise.resolve(cached);
    return this.shared(`id ${id} ${subject}`, async () => {
      const body = await this.ask(
        `read schema ${id} for ${subject}`,
        typeof id === 'number' ? this.routes.Schema.find({ id, subject }) : schemaOfGuid(this.routes, id),
        hasText,
      );
      return body && this.resolve(id, subject, body);
    });
  }

  latest(subject: string): Promise<RegisteredSchema | undefined> {
    return this.shared(`latest ${subject}`, async () => {
      const request = this.routes.Subject.latestVersion({ subject });
      const body = await this.ask(`read the subject ${subject}`, request, (json) => hasText(json) && hasId(json));
      return body && this.resolve(Number(body.id), subject, body);
    });
  }

  register(subject: string, schemaText: string, schemaType = 'AVRO'): Promise<number> {
    return this.shared(`register ${subject} ${schemaText}`, async () => {
      // Registries from before there were other types refuse the key.
      const body = { schema: schemaText, ...(schemaType !== 'AVRO' && { schemaType }) };
      const request = this.routes.Subject.register({ subject, body });
      return Number((await this.ask(`register a schema under ${subject}`, request, hasId))?.id);
    });
  }

  close(): void {
    this.transport.close();
  }

  private shared<T>(key: string, start: () => Promise<T>): Promise<T> {
    const running =
      (this.inFlight.get(key) as Promise<T> | undefined) ?? start().finally(() => this.inFlight.delete(key));
    this.inFlight.set(key, running);
    return running;
  }

  /** Gives undefined only for a read of something that the registry says it doesn't have. */
  private async ask(
    action: string,
    route: Promise<HttpRequest>,
    isComplete: (body: JsonObject) => boolean,
  ): Promise<JsonObject | undefined> {
    const request = await route;
    const isWrite = request.method !== 'GET';
    return this.exchange(action, request, ({ status, json }) => {
      if (isSuccess(status) && isJsonObject(json) && isComplete(json)) return json;
      const error = errorIn(json);
      if (!isWrite && status === 404 && NOT_FOUND_CODES.includes(error?.code ?? 0)) return undefined;
      throw this.faults.badReply(action, status, error, isWrite);
    });
  }

  /** The request counts as an error if there is no answer, or if `read` throws. */
  private async exchange<T>(action: string, request: HttpRequest, read: (reply: HttpReply) => T): Promise<T> {
    let startMs: number | undefined;
    let outcome: 'ok' | 'error' = 'error';
    try {
      const reply = await this.transport
        .send(request, () => (startMs = performance.now()))
        .catch((error: unknown) => Promise.reject(this.faults.noReply(action, error)));
      const result = read(reply);
      outcome = 'ok';
      return result;
    } finally {
      if (startMs !== undefined) this.onRequest?.(outcome, performance.now() - startMs);
    }
  }

  private async resolve(id: SchemaId, subject: string, body: JsonObject): Promise<RegisteredSchema> {
    const format = typeof body.schemaType === 'string' ? body.schemaType.toUpperCase() : 'AVRO';
    const text = String(body.schema);
    const mustAskContext = objectsIn(body.references).length > 0 && typeof id === 'number' && !body.subject;
    const direct = referencesIn(body, contextOf(mustAskContext ? await this.subjectOf(id, subject) : body.subject));
    const key = SchemaCache.keyOf([id, format, text, direct]);
    const ids = typeof id === 'number' ? { id } : { id: hasId(body) ? Number(body.id) : -1, guid: id };
    const schema = this.cache.get(key) ?? { format, text, ...ids, ...(await this.referencesOf(id, direct)) };
    return this.cache.keep(key, subject, schema);
  }

  /** Gives the full name of a subject that has the id, which older registries leave out of their answer about it. */
  private async subjectOf(id: number, subject: string): Promise<unknown> {
    const action = `find the context of schema ${id}`;
    return this.exchange(action, await versionsOfId(this.routes, id, subject), ({ status, json }) => {
      if (isPassing(status)) throw this.faults.badReply(action, status, errorIn(json), false);
      // A registry that lacks this route has no contexts, and one that forbids it leaves only the default to try.
      return objectsIn(json).at(0)?.subject;
    });
  }

  private async referencesOf(
    id: SchemaId,
    direct: readonly Reference[],
  ): Promise<Pick<RegisteredSchema, 'references' | 'referenceNames'>> {
    const texts: string[] = [];
    const names: string[] = [];
    const visited = new Set<string>();
    const visit = async (references: readonly Reference[]): Promise<void> => {
      for (const reference of references) {
        const name = `version ${reference.version} of ${reference.subject}`;
        if (visited.has(name)) continue;
        if (visited.add(name).size > MAX_REFERENCES) {
          throw this.faults.badReference(id, `refers to more than ${MAX_REFERENCES} others`);
        }
        // Old records outlive the soft deletion of their schema's parts.
        const found = await this.shared(name, () =>
          this.ask(
            `read ${name}`,
            this.routes.Subject.version({ subject: reference.subject, version: reference.version, deleted: true }),
            hasText,
          ),
        );
        if (!found) throw this.faults.badReference(id, `refers to ${name}, which is not there`);
        await visit(referencesIn(found, contextOf(reference.subject)));
        texts.push(String(found.schema));
        names.push(reference.name);
      }
    };
    await visit(direct);
    return names.length > 0 ? { references: texts, referenceNames: names } : { references: texts };
  }
}
