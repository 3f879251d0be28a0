import type { ByteCounter } from '../../../core/byte-counter';
import { noCounts } from '../../status/counts';
import type { OutgoingRecord } from '../../../ports/writer';
import type { Counts } from '../../status/views';

const RECORD_OVERHEAD_BYTES = 200;

/** Records of one topic and, if they are rows, one schema. */
export interface Shipment {
  readonly schemaText: string | undefined;
  readonly records: OutgoingRecord[];
}

/** All that came of the records read since the last checkpoint. */
export interface Delivery {
  readonly shipments: readonly Shipment[];
  readonly counts: Counts;
  /** Still charged to the counter: whoever ends the delivery takes them off. */
  readonly bytes: number;
}

export class Outbox {
  counts = noCounts();
  private shipments: Shipment[] = [];
  private readonly open = new Map<string, Shipment>();
  private bytes = 0;

  constructor(private readonly counter: ByteCounter) {}

  get isEmpty(): boolean {
    return this.shipments.length === 0;
  }

  add(record: OutgoingRecord, schemaText?: string): void {
    let shipment = this.open.get(record.topic);
    if (shipment === undefined || shipment.schemaText !== schemaText) {
      shipment = { schemaText, records: [] };
      this.open.set(record.topic, shipment);
      this.shipments.push(shipment);
    }
    shipment.records.push(record);
    const bytes = RECORD_OVERHEAD_BYTES + record.value.length;
    this.bytes += bytes;
    this.counter.charge(bytes);
  }

  take(): Delivery {
    const delivery = { shipments: this.shipments, counts: this.counts, bytes: this.bytes };
    this.shipments = [];
    this.open.clear();
    this.counts = noCounts();
    this.bytes = 0;
    return delivery;
  }

  discard(): void {
    this.counter.charge(-this.take().bytes);
  }
}
