import type { Message } from '@confluentinc/kafka-javascript';
import type { RecordBatch, RecordHeader } from '../../../../core/record-batch';
import { BatchColumns } from '../batch-columns';
import { MAX_BATCH_RECORDS } from '../limits';

const USUAL_BYTES = 1024 * 1024;

export function sizeOf(message: Message): number {
  return message.size + (message.key?.length ?? 0);
}

/** Packs the binding's messages into one reusable batch. */
export class MessageBatch extends BatchColumns implements RecordBatch {
  private readonly usualBytes = Buffer.allocUnsafeSlow(USUAL_BYTES);
  private messages: readonly Message[] = [];

  /** Takes as many of the first messages as fit, and at least one. Reading goes on at `endOffset` after the last. */
  pack(partition: number, messages: readonly Message[], endOffset: number): void {
    this.makeRoom(messages.length > 0 ? sizeOf(messages[0]) : 0);
    const { bytes } = this;
    const most = Math.min(messages.length, MAX_BATCH_RECORDS);
    let used = 0;
    let count = 0;
    this.hasHeaders = false;
    for (; count < most; count++) {
      const message = messages[count];
      if (used + sizeOf(message) > bytes.length) break;
      const { key, value } = message;
      if (message.headers?.length) this.hasHeaders = true;
      this.offsets[count] = message.offset;
      this.timestampsMs[count] = message.timestamp ?? -1;
      this.keyStarts[count] = used;
      this.keyLengths[count] = key ? key.length : -1;
      if (key) {
        bytes.set(key as Buffer, used);
        used += key.length;
      }
      this.valueStarts[count] = used;
      this.valueLengths[count] = value ? value.length : -1;
      if (value) {
        bytes.set(value, used);
        used += value.length;
      }
    }
    this.partition = partition;
    this.count = count;
    this.nextOffset = count < messages.length ? messages[count].offset : endOffset;
    this.leaderEpoch = count > 0 ? messages[count - 1].leaderEpoch : undefined;
    this.messages = messages;
  }

  headersAt(index: number): RecordHeader[] {
    return (this.messages[index].headers ?? []).flatMap((header) =>
      Object.entries(header).map(([name, value]) => ({ name, value: Buffer.from(value) })),
    );
  }

  private makeRoom(firstMessageBytes: number): void {
    const bytes = firstMessageBytes > USUAL_BYTES ? Buffer.allocUnsafeSlow(firstMessageBytes) : this.usualBytes;
    if (bytes === this.bytes) return;
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }
}
