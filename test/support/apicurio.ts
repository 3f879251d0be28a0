import { type ChildProcess, spawn } from 'node:child_process';
import { ensureApicurio } from '../../scripts/setup/apicurio';
import { javaCommand } from './kafka-jars';
import { endProcess, freePort, isRunning, LOOPBACK, tieToThisProcess } from './processes';
import { until } from './until';

/** Apicurio Registry on loopback, with its schemas in memory, behind its copy of Confluent's API. */
export class Apicurio {
  private output = '';

  private constructor(
    readonly url: string,
    private readonly child: ChildProcess,
  ) {
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on('data', (chunk) => (this.output = `${this.output}${chunk}`.slice(-4000)));
    }
  }

  static async start(): Promise<Apicurio> {
    const port = await freePort();
    const options = ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
    const address = [`-Dquarkus.http.host=${LOOPBACK}`, `-Dquarkus.http.port=${port}`];
    const child = spawn(javaCommand(), [...options, ...address, '-jar', ensureApicurio()], {
      env: { PATH: process.env.PATH },
    });
    tieToThisProcess(child);
    const registry = new Apicurio(`http://${LOOPBACK}:${port}/apis/ccompat/v6`, child);
    await until(() => {
      if (!isRunning(child)) throw new Error(`Apicurio ended as it started:\n${registry.output}`);
      return registry.request('GET', 'subjects').catch(() => undefined);
    }, 'Apicurio to start');
    return registry;
  }

  /** Rejects unless the request is granted. */
  async request<T>(method: string, path: string, body?: object): Promise<T> {
    const response = await fetch(`${this.url}/${path}`, {
      method,
      headers: { 'content-type': 'application/vnd.schemaregistry.v1+json' },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(30_000),
    });
    if (!response.ok) throw new Error(`${method} ${path}: HTTP ${response.status}, ${await response.text()}`);
    return (await response.json()) as T;
  }

  async register(subject: string, schema: string, references: readonly object[] = []): Promise<number> {
    return (await this.request<{ id: number }>('POST', `subjects/${subject}/versions`, { schema, references })).id;
  }

  async schemaText(id: number): Promise<string> {
    return (await this.request<{ schema: string }>('GET', `schemas/ids/${id}`)).schema;
  }

  async setCompatibility(subject: string, compatibility: string): Promise<void> {
    await this.request('PUT', `config/${subject}`, { compatibility });
  }

  stop(): Promise<void> {
    return endProcess(this.child, 'SIGKILL');
  }
}
