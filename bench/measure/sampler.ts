import { setTimeout as sleep } from 'node:timers/promises';
import type { Job } from '../engines/engine';
import type { EngineProcess } from '../engines/engine-process';
import type { BrokerClient } from '../traffic/broker-client';
import { messagesPerRow } from '../workloads';
import { cpuMsOf, type Usage } from './process-tree';

export interface Sample extends Usage {
  readonly atMs: number;
  readonly brokerMs: number;
  /** The last stable offsets of the output partitions. */
  readonly offsets: Float64Array;
  /** Exact for a loop. Otherwise an estimate from the offsets, which count transaction markers too. */
  readonly messages: number;
}

export interface Pace {
  readonly runs: number;
  readonly intervalMs: number;
  readonly leastWarmUpMs: number;
  readonly mostWarmUpMs: number;
}

/** The shares of a backlog after which warming up ends whatever the time: as a rule, and while a JVM is compiling. */
const WARM_UP_SHARE = 0.4;
const MOST_WARM_UP_SHARE = 0.7;
/** The share after which nothing is measured: the last windows wait for the idle timeout, and reading has stopped. */
const USABLE_SHARE = 0.95;
const COMPILING_SHARE = 0.05;
const COMPILING_SPAN_MS = 2000;
const PHASE_TIMEOUT_MS = 75_000;

function compilerShare(from: Usage, to: Usage): number {
  return (to.compilerMs - from.compilerMs) / Math.max(1, to.cpuMs - from.cpuMs);
}

/** Watches an engine from outside, with one small request to the broker and a few reads of /proc for each sample. */
export class Sampler {
  readonly samples: Sample[] = [];
  private readonly periodMs: number;

  constructor(
    private readonly client: BrokerClient,
    private readonly job: Job,
    private readonly engine: EngineProcess,
    private readonly brokerPids: readonly number[],
  ) {
    this.periodMs = Math.max(25, (job.outputs.length * job.outputPartitions) / 15);
  }

  get last(): Sample {
    return this.samples[this.samples.length - 1];
  }

  /** Gives the index of the sample that met the condition. */
  async until(
    isDone: (sample: Sample) => boolean,
    what: string,
    timeoutMs = PHASE_TIMEOUT_MS,
    periodMs = this.periodMs,
  ): Promise<number> {
    const deadlineMs = Date.now() + timeoutMs;
    for (;;) {
      await sleep(periodMs);
      const sample = await this.take();
      this.engine.checkRunning();
      if (isDone(sample)) return this.samples.length - 1;
      if (sample.atMs > deadlineMs) throw this.engine.failure(`it did not ${what} within ${timeoutMs / 1000} s`);
    }
  }

  async during(durationMs: number): Promise<void> {
    const endMs = Date.now() + durationMs;
    await this.until(({ atMs }) => atMs >= endMs, 'go on', 2 * durationMs);
  }

  firstRow(timeoutMs?: number): Promise<number> {
    return this.until(({ messages }) => messages > 0, 'write a row', timeoutMs);
  }

  /** The same rule for every engine. It follows the first row. */
  warmUp({ leastWarmUpMs, mostWarmUpMs }: Pace): Promise<number> {
    const startMs = this.last.atMs;
    const isWarm = (sample: Sample): boolean => {
      if (!this.hasJustCommitted()) return false;
      const elapsedMs = sample.atMs - startMs;
      const doneShare = sample.messages / this.backlog;
      const earlier = this.samples.findLast(({ atMs }) => atMs <= sample.atMs - COMPILING_SPAN_MS) ?? this.samples[0];
      // Live traffic is too thin to warm any runtime up quickly, and V8's compiler threads can't be told from its others.
      if (this.job.source.shape.backlog === undefined) return elapsedMs >= mostWarmUpMs;
      return compilerShare(earlier, sample) < COMPILING_SHARE
        ? elapsedMs >= leastWarmUpMs || doneShare >= WARM_UP_SHARE
        : elapsedMs >= mostWarmUpMs || doneShare >= MOST_WARM_UP_SHARE;
    };
    return this.until(isWarm, 'warm up', mostWarmUpMs + PHASE_TIMEOUT_MS);
  }

  /** Lasts for the intervals, and longer if a slow engine has not closed a window for each of them. */
  steadyState({ runs, intervalMs }: Pace): Promise<number> {
    const start = this.last;
    const { topics, groups } = this.job.source.shape;
    const leastMessages = (runs + 1) * topics * groups * messagesPerRow(this.job.workload);
    const isEnough = ({ atMs, messages }: Sample): boolean =>
      messages >= USABLE_SHARE * this.backlog ||
      (this.hasJustCommitted() && atMs - start.atMs >= runs * intervalMs && messages - start.messages >= leastMessages);
    return this.until(isEnough, `close ${runs + 1} more windows`, runs * intervalMs + PHASE_TIMEOUT_MS);
  }

  /** A loop has no outputs, and reads its backlog again and again. */
  get backlog(): number {
    return (this.job.outputs.length > 0 ? this.job.source.shape.backlog : undefined) ?? Infinity;
  }

  /** A phase ends with a commit, so that no part of a long commit interval is run for nothing. */
  private hasJustCommitted(): boolean {
    const { messages } = this.last;
    return messages > (this.samples.at(-2)?.messages ?? 0) || messages >= USABLE_SHARE * this.backlog;
  }

  private async take(): Promise<Sample> {
    const { outputs, outputPartitions, workload } = this.job;
    const offsets = outputs.length
      ? await this.client.stableOffsets(outputs, outputPartitions, workload.createsOutputs)
      : new Float64Array();
    const rows = offsets.reduce((total, offset) => total + offset, 0);
    const messages = this.engine.printedCount + rows * messagesPerRow(workload);
    this.samples.push({
      atMs: Date.now(),
      brokerMs: cpuMsOf(this.brokerPids),
      ...this.engine.tree.usage(),
      offsets,
      messages,
    });
    return this.last;
  }
}
