import { type Format, Refusal } from './format';
import { itemsOf } from './kafka-properties';

/** RFC 7628 allows only letters in a name. librdkafka takes only printable ASCII as a value. */
const EXTENSION = /^([A-Za-z]+)\s*=\s*([\x20-\x7e]+)$/;

export const saslExtensions: Format<Readonly<Record<string, string>>> = {
  allowed: 'name=value with commas or line ends between them, or a map. Names are letters, and values printable ASCII',
  collection: 'map',
  parse(raw) {
    const extensions = new Map<string, string>();
    for (const [index, item] of itemsOf(raw, /[,\r\n]/).entries()) {
      const match = EXTENSION.exec(item);
      if (!match) throw new Refusal(`Item ${index + 1} is not such a name=value.`);
      const [, name, value] = match;
      if (name === 'auth') throw new Refusal('The name auth is reserved for the token.');
      if (extensions.has(name)) throw new Refusal(`${name} is given twice.`);
      extensions.set(name, value);
    }
    return Object.fromEntries(extensions);
  },
};
