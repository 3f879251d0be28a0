import { FileDescriptorProto } from 'protobufjs/ext/descriptor';

interface FieldDescriptor {
  readonly name: string;
  readonly number: number;
  readonly label: number;
  readonly type: number;
  readonly typeName?: string;
  readonly oneofIndex?: number;
  readonly proto3Optional?: boolean;
}

interface EnumDescriptor {
  readonly name: string;
  readonly value: readonly { readonly name: string; readonly number?: number }[];
}

interface MessageDescriptor {
  readonly name: string;
  readonly field: readonly FieldDescriptor[];
  readonly nestedType: readonly MessageDescriptor[];
  readonly enumType: readonly EnumDescriptor[];
  readonly oneofDecl: readonly { readonly name: string }[];
  readonly options?: { readonly mapEntry?: boolean };
}

interface FileDescriptor extends Pick<MessageDescriptor, 'enumType'> {
  readonly package?: string;
  readonly syntax?: string;
  readonly dependency: readonly string[];
  readonly messageType: readonly MessageDescriptor[];
}

/** By the numbers of descriptor.proto, from 1. */
const TYPES =
  'double float int64 uint64 int32 fixed64 fixed32 bool string group message bytes uint32 enum sfixed32 sfixed64 sint32 sint64'.split(
    ' ',
  );
const REPEATED = 3;

/**
 * Confluent's clients other than Java's register a file's descriptor in base64. Confluent's registry gives that back as
 * text, and others as they got it. The text keeps the order of the messages, on which their indexes depend.
 */
export function protoTextOf(schemaText: string): string {
  if (!/^[\w+/]+={0,2}\s*$/.test(schemaText)) return schemaText.replace(/^\uFEFF/, '');
  const decoded = FileDescriptorProto.decode(Buffer.from(schemaText, 'base64'));
  const file = FileDescriptorProto.toObject(decoded, { arrays: true }) as FileDescriptor;
  const { syntax = 'proto2' } = file;
  if (syntax !== 'proto2' && syntax !== 'proto3')
    throw new Error('it is the descriptor of an edition. Register its text');
  return [
    `syntax = "${syntax}";`,
    file.package ? `package ${file.package};` : '',
    ...file.dependency.map((name) => `import ${JSON.stringify(name)};`),
    ...file.messageType.map((message) => messageText(message, syntax === 'proto3')),
    ...file.enumType.map(enumText),
  ].join('\n');
}

function enumText({ name, value }: EnumDescriptor): string {
  return `enum ${name} { option allow_alias = true; ${value.map((one) => `${one.name} = ${one.number ?? 0};`).join(' ')} }`;
}

function messageText(
  { name, field: fields, nestedType, enumType, oneofDecl, options }: MessageDescriptor,
  isProto3: boolean,
): string {
  const fieldText = ({
    name: own,
    number,
    label,
    type,
    typeName,
    oneofIndex,
    proto3Optional,
  }: FieldDescriptor): string => {
    if (TYPES[type - 1] === 'group') throw new Error(`it is a descriptor with the group ${own}. Register its text`);
    const isInOneof = oneofIndex !== undefined && !proto3Optional;
    const word = label === REPEATED ? 'repeated' : proto3Optional || (!isProto3 && !isInOneof) ? 'optional' : '';
    return `${word} ${typeName ?? TYPES[type - 1]} ${own} = ${number};`;
  };
  const lines = fields.flatMap((field) => {
    if (field.oneofIndex === undefined || field.proto3Optional) return fieldText(field);
    const members = fields.filter(({ oneofIndex }) => oneofIndex === field.oneofIndex);
    return members[0] === field
      ? `oneof ${oneofDecl[field.oneofIndex].name} { ${members.map(fieldText).join(' ')} }`
      : [];
  });
  const nested = [...nestedType.map((one) => messageText(one, isProto3)), ...enumType.map(enumText)];
  return `message ${name} {\n${[options?.mapEntry ? 'option map_entry = true;' : '', ...lines, ...nested].join('\n')}\n}`;
}
