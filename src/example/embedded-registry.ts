import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../core/fault';
import { answer, type ApiRequest } from './registry-api';
import { guidOf, RegistryError, SchemaCatalog, type StoredSchema, type SubjectVersion } from './schema-catalog';

const MAX_BODY_BYTES = 16 * 1024 * 1024;

/** A schema registry on loopback that keeps nothing on disk: for the demo, the local cluster and tests. */
export class EmbeddedRegistry {
  /** While set, every request is answered with 503. */
  isDown = false;
  /** How many requests asked to change something, whether or not they were granted. */
  writeCount = 0;
  private readonly catalog = new SchemaCatalog();
  private readonly server = createServer((request, response) => void this.respond(request, response));
  private port = 0;

  private constructor() {}

  /** Without a port it takes a free one. */
  static async start(options: { port?: number } = {}): Promise<EmbeddedRegistry> {
    const registry = new EmbeddedRegistry();
    try {
      await once(registry.server.listen(options.port ?? 0, '127.0.0.1'), 'listening');
    } catch (error) {
      throw new Error(`The registry can't listen (${messageOf(error)}). Stop the program that holds the port.`);
    }
    registry.port = (registry.server.address() as AddressInfo).port;
    return registry;
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Unlike a request over HTTP, this checks nothing. Without a subject the schema has an id only, as a mirrored one. */
  register(subject: string | undefined, schemaText: string, extra: Omit<StoredSchema, 'schema'> = {}): number {
    return this.catalog.add(subject, { ...extra, schema: schemaText });
  }

  schemaText(id: number): string | undefined {
    return this.catalog.byId(id)?.schema;
  }

  guidOf(id: number): string | undefined {
    const schema = this.catalog.byId(id);
    return schema && guidOf(schema);
  }

  latest(subject: string): SubjectVersion | undefined {
    return this.catalog.versionsOf(subject).at(-1);
  }

  subjects(): string[] {
    return this.catalog.subjects();
  }

  async stop(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  private async respond(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    let status = 200;
    let reply: unknown;
    try {
      const request = await readRequest(incoming);
      if (isWrite(request)) this.writeCount++;
      if (this.isDown) throw new RegistryError(503, 'HTTP 503 Service Unavailable');
      reply = answer(this.catalog, request);
    } catch (error) {
      const refusal = error instanceof RegistryError ? error : new RegistryError(500, messageOf(error));
      status = refusal.status;
      reply = { error_code: refusal.errorCode, message: refusal.message };
    }
    response.writeHead(status, { 'content-type': 'application/vnd.schemaregistry.v1+json' });
    response.end(JSON.stringify(reply));
  }
}

/** Look-ups and compatibility checks are POST requests too. */
function isWrite({ method, path }: ApiRequest): boolean {
  return method === 'POST' ? path[0] === 'subjects' && path.length === 3 : method !== 'GET';
}

async function readRequest(incoming: IncomingMessage): Promise<ApiRequest> {
  const chunks: Buffer[] = [];
  let bodyBytes = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    bodyBytes += chunk.length;
    if (bodyBytes <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (bodyBytes > MAX_BODY_BYTES) throw new RegistryError(413, `The request is over ${MAX_BODY_BYTES} bytes`);
  try {
    const url = new URL(`http://registry${incoming.url}`);
    return {
      method: incoming.method ?? 'GET',
      path: url.pathname.split('/').filter(Boolean).map(decodeURIComponent),
      query: url.searchParams,
      body: { ...JSON.parse(Buffer.concat(chunks).toString() || '{}') },
    };
  } catch (error) {
    throw new RegistryError(400, `Malformed request: ${messageOf(error)}`);
  }
}
