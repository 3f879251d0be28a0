import { Fault } from '../../src/core/fault';
import type { CommitOutcome, OpenWriter, OutgoingRecord } from '../../src/ports/writer';
import type { Dice } from './dice';
import { UNREACHABLE } from './fake-cluster';
import type { FakeKafka } from './fake-kafka';
import type { Process } from './virtual-time';

export const COMMIT_STEPS = ['begin', 'rows', 'checkpoints', 'commit', 'answer'] as const;
export type CommitStep = (typeof COMMIT_STEPS)[number];

/** Asked before each step of a commit. It may also kill or freeze the process there. */
export type Mishap = (step: CommitStep, process: Process) => 'abort' | 'unknown' | undefined;

const FENCED: CommitOutcome = { kind: 'lost', fault: new Fault('fenced', 'The writer was fenced.') };

export function fakeWriters(kafka: FakeKafka, process: Process, dice: Dice, mishap: Mishap): OpenWriter {
  return async (shard) => {
    await process.sleep(dice.between(5, 100));
    if (!kafka.isReachableFrom(process)) throw UNREACHABLE;
    const id = `shard-${shard}`;
    const epoch = kafka.initTransactions(id);
    await process.sleep(dice.between(1, 20));

    const commit = async (
      records: readonly OutgoingRecord[],
      checkpoints: readonly OutgoingRecord[],
    ): Promise<CommitOutcome> => {
      let transaction: ReturnType<FakeKafka['begin']> | undefined;
      for (const step of COMMIT_STEPS) {
        const accident = mishap(step, process);
        do await process.sleep(kafka.isReachableFrom(process) ? dice.between(1, 15) : 500);
        while (!kafka.isReachableFrom(process));
        if (accident === 'unknown') return { kind: 'lost', fault: UNREACHABLE };
        if (step === 'answer') break;
        if (kafka.isFenced(id, epoch) || transaction?.state === 'aborted') return FENCED;
        transaction ??= kafka.begin(id);
        const refused = records.find(({ topic }) => (kafka.refusedUntilMs.get(topic) ?? 0) > process.nowMs());
        if (accident === 'abort' || (refused && step === 'commit')) {
          kafka.end(transaction, 'aborted');
          if (!refused) return { kind: 'aborted', fault: UNREACHABLE };
          return {
            kind: 'refused',
            fault: new Fault('output_refused', `Kafka refused a record for ${refused.topic}.`),
          };
        }
        if (step === 'rows') for (const record of records) kafka.append(transaction, record);
        if (step === 'checkpoints') {
          for (const record of checkpoints) {
            const isNote = String(record.key).endsWith('/status');
            kafka.append(transaction, isNote ? record : { ...record, value: kafka.tamper(record.value) });
          }
        }
        if (step === 'commit') kafka.end(transaction, 'committed');
      }
      return { kind: 'committed' };
    };
    return kafka.stallable({ commit, close: () => Promise.resolve() }, process);
  };
}
