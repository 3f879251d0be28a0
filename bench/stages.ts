import { type Brokers, keptBroker, startBrokers } from './broker';
import { Stage } from './measure/stage';
import type { Options } from './options';
import { isFleet, type Shape, type Workload } from './workloads';

/** One stage for most runs, and a fresh one for each fleet, whose topics would take minutes to delete. */
export class Stages {
  private shared: Stage | undefined;
  private readonly endings: (() => Promise<void>)[] = [];

  constructor(private readonly options: Options) {}

  async lend<Result>(workload: Workload, use: (stage: Stage) => Promise<Result>): Promise<Result> {
    if (!isFleet(workload)) {
      this.shared ??= await this.open(await (this.options.keepsBroker ? keptBroker() : startBrokers()));
      return use(this.shared);
    }
    const others = this.endings.length;
    try {
      return await use(await this.open(await startBrokers(workload.needsSecondBroker ? 2 : 1)));
    } finally {
      await this.endAllBut(others);
    }
  }

  async keepOnly(shapes: readonly Shape[]): Promise<void> {
    await this.shared?.keepOnly(shapes);
  }

  close(): Promise<void> {
    return this.endAllBut(0);
  }

  private async open(brokers: Brokers): Promise<Stage> {
    this.endings.push(() => brokers.stop());
    const stage = await Stage.open(brokers, this.options);
    this.endings.push(() => stage.close());
    return stage;
  }

  private async endAllBut(count: number): Promise<void> {
    for (const end of this.endings.splice(count).reverse()) await end();
  }
}
