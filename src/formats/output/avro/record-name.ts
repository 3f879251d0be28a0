import type { OutputSpec } from '../../../core/output-spec';
import type { JsonObject } from '../../avro/parse-schema';

const NAMESPACE = 'kafkaaggregator.models';

/** Python's `str.title`: a letter is upper case exactly when no letter comes before it. */
function titleCase(text: string): string {
  return text.replace(/[A-Za-z]+/g, (word) => word[0].toUpperCase() + word.slice(1).toLowerCase());
}

/** All of a new output schema but its fields. Where kafka-aggregator could name the record, it is named as there. */
export function recordHeaderOf(spec: OutputSpec): JsonObject {
  if (spec.ruleName === undefined && /^[A-Za-z][\w-]*$/.test(spec.sourceTopic)) {
    const name = titleCase(spec.sourceTopic).replaceAll('-', '');
    const doc = `Faust record for topic ${spec.sourceTopic}.`;
    return { type: 'record', name: `${NAMESPACE}.${name}`, aliases: [name], doc };
  }
  const name = spec.outputTopic.replace(/\W|^\d/g, '_');
  // Avro reserves the names of its primitive types in every namespace.
  const isReserved = /^(null|boolean|int|long|float|double|bytes|string)$/.test(name);
  const doc = `Window statistics of topic ${spec.sourceTopic}.`;
  return { type: 'record', name: `${NAMESPACE}.${name}${isReserved ? '_' : ''}`, doc };
}
