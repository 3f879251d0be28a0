import type { Body } from '../frame';
import { CLOSE_OBJECT, COLON, JsonScanner, OPEN_OBJECT } from './scanner';

const [SCHEMA_KEY, PAYLOAD_KEY] = ['"schema"', '"payload"'].map((key) => Buffer.from(key));
const COMMA = 0x2c;

const scanner = new JsonScanner();

/** Finds the two members of what may be Kafka Connect's JSON envelope. */
export class Envelope {
  schemaStart = 0;
  schemaEnd = 0;
  payloadStart = 0;
  payloadEnd = 0;

  /** `usualSchema` is recognised without being parsed. Throws `Malformed`. */
  find({ bytes, start, end }: Body, usualSchema?: Buffer): boolean {
    scanner.begin(bytes, start, end);
    if (scanner.peek() !== OPEN_OBJECT || !scanner.open(CLOSE_OBJECT, 0)) return false;
    // Connect puts the schema first, and programs that sort keys put it last.
    const isFound = this.takesSchema(usualSchema)
      ? this.takesByte(COMMA) && this.takesPayload()
      : this.takesPayload() && this.takesByte(COMMA) && this.takesSchema(usualSchema);
    if (!isFound || !this.takesByte(CLOSE_OBJECT)) return false;
    while (scanner.peek() === 0) scanner.position++;
    return scanner.position === end;
  }

  /** Whether that is the schema which was found. */
  hasSchema(bytes: Buffer, schema: Buffer): boolean {
    return (
      schema.length === this.schemaEnd - this.schemaStart &&
      schema.compare(bytes, this.schemaStart, this.schemaEnd) === 0
    );
  }

  private takesSchema(usual: Buffer | undefined): boolean {
    if (!scanner.takes(SCHEMA_KEY) || !this.takesByte(COLON) || scanner.peek() !== OPEN_OBJECT) return false;
    this.schemaStart = scanner.position;
    this.schemaEnd = Math.min(scanner.end, this.schemaStart + (usual?.length ?? 0));
    if (usual && this.hasSchema(scanner.bytes, usual)) scanner.position = this.schemaEnd;
    else scanner.skipValue(1);
    this.schemaEnd = scanner.position;
    return true;
  }

  private takesPayload(): boolean {
    if (!scanner.takes(PAYLOAD_KEY) || !this.takesByte(COLON)) return false;
    this.payloadStart = scanner.position;
    scanner.skipValue(1);
    this.payloadEnd = scanner.position;
    return true;
  }

  private takesByte(byte: number): boolean {
    if (scanner.peek() !== byte) return false;
    scanner.position++;
    scanner.peek();
    return true;
  }
}
