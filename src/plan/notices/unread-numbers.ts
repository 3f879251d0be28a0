import type { Finding } from '../../core/notices/notice';
import { listText, shortened } from '../../core/notices/wording';
import type { OutputSpec } from '../../core/output-spec';
import type { OutputFields } from '../../formats/fields/output-fields';

export function unreadNumbers(spec: OutputSpec, { skipped }: OutputFields): Finding | undefined {
  const fields = skipped
    .filter((field) => field.isUnreadNumber)
    .map(({ name, reason, example }) => `${shortened(name)} (${reason}${example ? `, such as ${example}` : ''})`);
  if (fields.length === 0) return undefined;
  return {
    code: 'unread_numbers',
    subject: spec.outputTopic,
    message:
      `Numbers get no statistics in ${spec.outputTopic}: ${listText(fields)}. If that is meant, add them to ` +
      "excluded_field_names. A quoted number, one in a union or one entry of a map gets statistics once it is named, as in included_field_names: ['*', NAME]. " +
      'A list of records or a whole map is read with explode.',
  };
}
