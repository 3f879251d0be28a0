import { Fault } from '../core/fault';
import type { SchemaStore } from './registry';

/** Waiting doesn't cure it, and it is no reason to drop a record. */
export class NoRegistryFault extends Fault {}

function unreadable(schema: string, subject: string): Promise<never> {
  const message =
    `A record of ${subject.replace(/-(value|key)$/, '')} carries ${schema}, and registry_url is none. The topic waits and ` +
    "loses nothing. Set SCHEMA_REGISTRY_URL to the producer's registry, or unknown_schema_action to drop if such records are strays.";
  return Promise.reject(new NoRegistryFault('schema_unknown', message));
}

/** Stands in for a registry whose URL is `none`. It has no subjects. */
export const NO_REGISTRY: SchemaStore = {
  latest: () => Promise.resolve(undefined),
  schemaById: (id, subject) => unreadable(`the schema id ${id}`, subject),
  register: (subject) =>
    Promise.reject(
      new NoRegistryFault(
        'schema_refused',
        `The schema of ${subject} needs a registry, and its URL is none. Set INTERNAL_SCHEMA_REGISTRY_URL, or output_format to json.`,
      ),
    ),
};
