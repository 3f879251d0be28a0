import { setTimeout as sleep } from 'node:timers/promises';
import { call } from '../../test/support/kafka-client';
import type { KafkaServers } from '../../test/support/kafka-cluster';
import type { ProductProcess } from '../../test/support/product-process';
import { type Rig, until } from '../../test/support/rig';
import { laneOf, type PlannedFault } from './schedule';

/** A worker that has only just started has little to lose, so a fault waits this long for its victim's first rows. */
const WAIT_FOR_ROWS_MS = 25_000;

/** Carries out planned faults. Workers, brokers, registries and the network each have a lane, and the lanes run side by side. */
export class Saboteur {
  /** Worker faults whose victim had written rows since it started. */
  hitsOnWriters = 0;

  constructor(
    private readonly rig: Rig,
    private readonly servers: KafkaServers,
    private readonly workers: ProductProcess[],
    private readonly say: (line: string) => void,
  ) {}

  async run(faults: readonly PlannedFault[]): Promise<void> {
    const lane = (name: string): PlannedFault[] => faults.filter(({ kind }) => laneOf(kind) === name);
    await Promise.all([
      this.runOverlapping(lane('worker')),
      this.runInTurn(lane('broker'), (fault) => this.hitBroker(fault)),
      this.runInTurn(lane('registry'), (fault) => this.hitRegistries(fault)),
      this.runInTurn(lane('network'), (fault) => this.hitNetwork(fault)),
    ]);
  }

  private async runInTurn(faults: PlannedFault[], hit: (fault: PlannedFault) => Promise<void>): Promise<void> {
    for (const fault of faults) {
      await sleep(fault.pauseMs);
      await hit(fault);
    }
  }

  /** A fault waits only for its own victim to be back, so several workers can be down at once. */
  private async runOverlapping(faults: PlannedFault[]): Promise<void> {
    const recoveries = this.workers.map(() => Promise.resolve());
    for (const fault of faults) {
      await Promise.all([sleep(fault.pauseMs), recoveries[fault.target]]);
      recoveries[fault.target] = this.hitWorker(fault);
      // A failure is thrown where the recovery is next awaited.
      recoveries[fault.target].catch(() => undefined);
    }
    await Promise.all(recoveries);
  }

  private announce({ number, kind, lengthMs }: PlannedFault, target: string | number): void {
    this.say(`fault ${number}: ${kind} (${target}) for ${(lengthMs / 1000).toFixed(1)} s`);
  }

  private async hitWorker(fault: PlannedFault): Promise<void> {
    const victim = this.workers[fault.target];
    const hasWritten = async (): Promise<boolean> => Number(await victim.metric('rows_produced_total')) > 0;
    const waitMs = fault.number % 5 === 0 ? 0 : WAIT_FOR_ROWS_MS;
    if (await until(hasWritten, 'rows', waitMs).catch(() => false)) this.hitsOnWriters++;
    this.rig.checkWorkers();
    this.announce(fault, `${fault.target}, pid ${victim.pid}`);
    if (fault.kind === 'worker freeze') {
      victim.signal('SIGSTOP');
      await sleep(fault.lengthMs);
      return victim.signal('SIGCONT');
    }
    await (fault.kind === 'worker kill' ? victim.kill() : victim.stop());
    await sleep(fault.lengthMs);
    const successor = (this.workers[fault.target] = await this.rig.worker());
    await successor.until(async () => (await successor.get('/healthz')).status === 200, 'a new worker to start');
  }

  /** One broker at a time: with two of three down the cluster rightly refuses all writes. */
  private async hitBroker(fault: PlannedFault): Promise<void> {
    this.announce(fault, fault.target);
    await this.servers.stopBroker(fault.target, fault.kind === 'broker kill' ? 'SIGKILL' : 'SIGTERM');
    await sleep(fault.lengthMs);
    await this.servers.startBroker(fault.target);
    await until(() => this.isInSync().catch(() => false), `broker ${fault.target} to be in sync again`, 180_000);
  }

  private async isInSync(): Promise<boolean> {
    const { client } = this.rig.producer;
    const { topics } = await call<{ topics: { partitions: { isrs: number[]; replicas: number[] }[] }[] }>((done) =>
      client.getMetadata({ timeout: 5000 }, done),
    );
    return topics.every(({ partitions }) => partitions.every(({ isrs, replicas }) => isrs.length === replicas.length));
  }

  private async hitNetwork(fault: PlannedFault): Promise<void> {
    const all = this.servers.proxies;
    const proxies = Array.from({ length: fault.target + 1 }, (_, index) => all[(fault.number + index) % all.length]);
    const swallow = (): void => proxies.forEach((proxy) => proxy.swallow());
    this.announce(fault, `${proxies.length} of ${all.length} brokers`);
    for (const proxy of proxies) {
      if (fault.kind === 'network reset') proxy.reset();
      else if (fault.kind === 'network slow link') proxy.delayMs = 20 + (fault.lengthMs % 400);
      else if (fault.kind === 'network black hole') proxy.swallow();
      else proxy.onEndTxn = swallow;
    }
    await sleep(fault.lengthMs);
    for (const proxy of proxies) proxy.heal();
  }

  private async hitRegistries(fault: PlannedFault): Promise<void> {
    const { sourceRegistry, internalRegistry } = this.rig;
    const registries = [[sourceRegistry], [internalRegistry], [sourceRegistry, internalRegistry]][fault.target];
    this.announce(fault, ['source', 'internal', 'both'][fault.target]);
    for (const registry of registries) registry.isDown = true;
    await sleep(fault.lengthMs);
    for (const registry of registries) registry.isDown = false;
  }
}
