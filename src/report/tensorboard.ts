import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import crc32c from 'crc-32/crc32c.js';

/** Values by tag, such as `train/loss`, at one step. */
export interface ScalarEvent {
  step: number;
  scalars: Record<string, number>;
}

/** Field numbers of TensorFlow's event.proto and summary.proto. */
const EVENT = { wallTime: 1, step: 2, fileVersion: 3, summary: 5 };
const SUMMARY = { value: 1 };
const VALUE = { tag: 1, simpleValue: 2 };

function maskedChecksum(bytes: Uint8Array): Buffer {
  const checksum = crc32c.buf(bytes);
  const masked = Buffer.alloc(4);
  masked.writeUInt32LE((((checksum >>> 15) | (checksum << 17)) + 0xa282ead8) >>> 0);
  return masked;
}

/** A TFRecord that holds an `Event` of this moment. */
function eventRecord(fill: (event: BinaryWriter) => void): Buffer {
  const event = new BinaryWriter().tag(EVENT.wallTime, WireType.Bit64).double(Date.now() / 1000);
  fill(event);
  const data = event.finish();
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(data.length));
  return Buffer.concat([length, maskedChecksum(length), data, maskedChecksum(data)]);
}

/** It can be appended to an event file. */
export function scalarRecord({ step, scalars }: ScalarEvent): Buffer {
  return eventRecord((event) => {
    event.tag(EVENT.step, WireType.Varint).int64(step).tag(EVENT.summary, WireType.LengthDelimited).fork();
    for (const [tag, value] of Object.entries(scalars)) {
      event.tag(SUMMARY.value, WireType.LengthDelimited).fork();
      event.tag(VALUE.tag, WireType.LengthDelimited).string(tag);
      event.tag(VALUE.simpleValue, WireType.Bit32).float(Math.fround(value)).join();
    }
    event.join();
  });
}

/** The content of a file that TensorBoard reads, if its name has `tfevents` in it. */
export function eventFile(events: ScalarEvent[]): Buffer {
  const version = eventRecord((event) =>
    event.tag(EVENT.fileVersion, WireType.LengthDelimited).string('brain.Event:2'),
  );
  return Buffer.concat([version, ...events.map(scalarRecord)]);
}
