import { Fault } from '../../core/fault';
import type { OutputSpec } from '../../core/output-spec';
import { placeOf } from '../fields/field-names';

const OTHER_TOPIC = 'Write to another topic with topic_rename_format';

/** For a change that would break the output's readers. `problem` goes on from "the schema". */
export function schemaRefusal(spec: OutputSpec, problem: string): Fault {
  const { outputTopic } = spec;
  const [holder, deleted] =
    spec.format === 'JSON'
      ? [`the last row of ${outputTopic}`, 'that topic']
      : [`the latest version of the subject ${outputTopic}-value`, 'that subject from the internal registry'];
  return new Fault(
    'schema_refused',
    `${placeOf(spec)}: ${holder} ${problem}. ${OTHER_TOPIC}, or delete ${deleted} if its readers can follow the change.`,
  );
}

/** For an output that has been written in the other format. `sign` says how that shows. */
export function formatRefusal(spec: OutputSpec, sign: string): Fault {
  const { outputTopic } = spec;
  const [wanted, found, subject] =
    spec.format === 'JSON' ? ['json', 'avro', ` and the subject ${outputTopic}-value`] : ['avro', 'json', ''];
  return new Fault(
    'output_refused',
    `${placeOf(spec)}: output_format is ${wanted}, but ${sign}, and no reader takes both formats. Set output_format ` +
      `to ${found}. Or ${OTHER_TOPIC.toLowerCase()}, or delete the topic ${outputTopic}${subject} if no row of it is needed.`,
  );
}
