import { isJsonObject, type JsonObject, textOf } from '../../avro/parse-schema';
import { SchemaError } from '../../registered-schema';

/** The schemas that one refers to. */
export type Documents = readonly (readonly [name: string, json: unknown])[];

/** A schema, and the document in which its `$ref`s are looked for. */
export interface Located {
  readonly json: unknown;
  readonly document: unknown;
}

/** By the name of a reference, by `$id`, and then by a pointer or an anchor. Nothing is fetched. Throws `SchemaError`. */
export function resolveRef(reference: string, from: unknown, documents: Documents): Located {
  const [address, fragment = ''] = reference.split('#');
  const isAt = (name: unknown): boolean => {
    const own = textOf(name)?.replace(/#$/, '').replace(/^\.\//, '');
    const wanted = address.replace(/^(?:\.{1,2}\/)+/, '');
    return own !== undefined && (own === wanted || own.endsWith(`/${wanted}`) || wanted.endsWith(`/${own}`));
  };
  const hasId = (json: JsonObject): boolean => isAt(json.$id ?? json.id);
  const named = documents.find(([name]) => name === address) ?? documents.find(([name]) => isAt(name));
  const document =
    address === '' ? from : (named?.[1] ?? findSchema([from, ...documents.map(([, json]) => json)], hasId));
  const json = /^(?:\/|$)/.test(fragment)
    ? pointedTo(document, fragment)
    : findSchema(document, (one) => one.$anchor === fragment || (one.$id ?? one.id) === `#${fragment}`);
  if (json === undefined)
    throw new SchemaError(`its $ref ${JSON.stringify(reference)} is neither in it nor among its references`);
  return { json, document };
}

function pointedTo(document: unknown, pointer: string): unknown {
  const keys = pointer
    .split('/')
    .slice(1)
    .map((key) =>
      key
        .replace(/%([0-7][\da-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)))
        .replaceAll('~1', '/')
        .replaceAll('~0', '~'),
    );
  return keys.reduce(
    (json, key) =>
      typeof json === 'object' && json !== null && Object.hasOwn(json, key) ? (json as JsonObject)[key] : undefined,
    document,
  );
}

function findSchema(root: unknown, isWanted: (json: JsonObject) => boolean): unknown {
  for (const queue = [root]; queue.length > 0;) {
    const json = queue.pop();
    if (isJsonObject(json) && isWanted(json)) return json;
    if (typeof json === 'object' && json !== null) for (const child of Object.values(json)) queue.push(child);
  }
  return undefined;
}
