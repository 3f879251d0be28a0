import type { SnapshotAddress } from '../../core/aggregation/progress';
import { Fault, messageOf } from '../../core/fault';
import { PartKind, type StoredPart } from '../../core/snapshots/part';
import { labelOfSavedText } from '../../formats/input/groups/group-value';
import { UnusableSnapshot } from '../../storage/snapshots/chunk-codec';
import type { WorkerContext } from '../context';
import type { Processor } from '../task/processor';
import { decodeHeader, misfitOf } from './snapshot-header';
import { isLasting } from './snapshot-store';

class Misfit extends UnusableSnapshot {}

/** Why an output's snapshot was passed over. */
export interface SnapshotProblem {
  readonly cause: string;
  readonly isOfSettings: boolean;
}

function load(address: SnapshotAddress, index: number, processor: Processor, context: WorkerContext): Promise<void> {
  const { spec } = processor.channels[index];
  const aggregation = processor.aggregations[index];
  const catalog = processor.decoder.catalogOf(index);
  let take: ((part: StoredPart) => void) | undefined;
  const onPart = (part: StoredPart): void => {
    if (processor.isReleased) throw new Fault('waiting', 'The task has ended.');
    if (part.kind !== PartKind.Header && take) return take(part);
    const header = decodeHeader(part.text);
    const misfit = misfitOf(header, spec);
    if (misfit) throw new Misfit(`it was taken under other settings (${misfit})`);
    catalog.restore(header.fields);
    aggregation.setFields(catalog.fieldsOf(index).measured, false);
    take = aggregation.state.loader(address.id, header.columns, labelOfSavedText);
  };
  return context.snapshots.reader.load({ sourceTopic: spec.sourceTopic, address, onPart });
}

async function loadOutput(index: number, processor: Processor, context: WorkerContext): Promise<void> {
  const { state } = processor.aggregations[index];
  const { sourceTopic, outputTopic } = processor.channels[index].spec;
  // It says which of a snapshot's groups have closed since.
  await processor.seriesLogs[index]?.load(() => !processor.isReleased);
  try {
    for (const address of state.addresses) await load(address, index, processor, context);
  } catch (error) {
    if (processor.isReleased || !isLasting(error)) throw error;
    const isOfSettings = error instanceof Misfit;
    const cause = error instanceof UnusableSnapshot ? error.message : `it can't be read (${messageOf(error)})`;
    state.forgetSnapshots();
    processor.gaps.snapshotProblems.set(outputTopic, { cause, isOfSettings });
    context.observer.log({
      level: isOfSettings ? 'info' : 'warn',
      source: 'snapshot',
      topic: sourceTopic,
      message: `The snapshot of ${outputTopic} is passed over, because ${cause}. Its open windows are rebuilt from ${sourceTopic}.`,
    });
  }
}

/** Fills each output's windows from its snapshots, or leaves them empty for a replay. Rejects with a `Fault`. */
export async function loadSnapshots(processor: Processor, context: WorkerContext): Promise<void> {
  await Promise.all(processor.aggregations.map((_, index) => loadOutput(index, processor, context)));
}

/** For when neither the snapshot nor the source has the open windows' records. */
export function unrestorable(topic: string, output: string, missing: string, problem: SnapshotProblem): Fault {
  const cure = problem.isOfSettings
    ? 'Go back to the former settings, and give the new ones an output of their own with topic_rename_format.'
    : 'Restore the snapshot topic or the right to read it.';
  return new Fault(
    'state_unusable',
    `The open windows of ${output} can't be rebuilt: ${missing}, and the snapshot can't be used, because ${problem.cause}. ` +
      `${cure} Or give those windows up with \`kafkaaggregator reset ${topic}\`.`,
  );
}
