import { closeSync, fstatSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import type * as ort from 'onnxruntime-common';
import { CheckError } from '../../errors.js';
import type { OnnxRuntime } from './onnx-runtime.js';

// From onnx.proto. Its generated schema would take longer to import than this takes to run.
const [GRAPH, INITIALIZER, RAW_DATA, EXTERNAL_DATA, DATA_LOCATION] = [7, 5, 9, 13, 14];
const [KEY, VALUE, EXTERNAL] = [1, 2, 1];
/** Smaller tensors stay in the graph, for shape inference. */
const LEAST_BYTES = 4096;
/** Holds a field's tag and its length, or its number. */
const HEAD_BYTES = 16;

/** An ONNX file whose weights are external data, at their own places in that very file. Undefined if it holds none. */
function outlineOf(file: string): Uint8Array | undefined {
  const descriptor = openSync(file, 'r');
  const writer = new BinaryWriter();
  let leftOut = 0;

  function bytesAt(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafe(end - start);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  }

  function referTo(offset: number, length: number): void {
    for (const [key, value] of Object.entries({ location: basename(file), offset, length })) {
      writer.tag(EXTERNAL_DATA, WireType.LengthDelimited).fork();
      writer.tag(KEY, WireType.LengthDelimited).string(key);
      writer.tag(VALUE, WireType.LengthDelimited).string(String(value)).join();
    }
    writer.tag(DATA_LOCATION, WireType.Varint).int32(EXTERNAL);
    leftOut++;
  }

  /** Copies one message. `path` has the numbers of the fields that lead from it to a tensor's bytes. */
  function copy(start: number, end: number, [wanted, ...path]: number[]): void {
    let copied = start;
    for (let at = start; at < end;) {
      const head = new BinaryReader(bytesAt(at, Math.min(end, at + HEAD_BYTES)));
      const [number, type] = head.tag();
      const length = type === WireType.LengthDelimited ? head.uint32() : (head.skip(type), 0);
      const [body, next] = [at + head.pos, at + head.pos + length];
      if (next > end) throw new Error('it is cut short');
      if (number === wanted && length >= LEAST_BYTES) {
        writer.raw(bytesAt(copied, at));
        if (path.length === 0) referTo(body, length);
        else {
          writer.tag(number, type).fork();
          copy(body, next, path);
          writer.join();
        }
        copied = next;
      }
      at = next;
    }
    writer.raw(bytesAt(copied, end));
  }

  try {
    copy(0, fstatSync(descriptor).size, [GRAPH, INITIALIZER, RAW_DATA]);
    return leftOut > 0 ? writer.finish() : undefined;
  } finally {
    closeSync(descriptor);
  }
}

interface MappedSession {
  session: ort.InferenceSession;
  /** A write into the file, unlike a rename over it, changes the weights under the session. */
  requireUnchanged: () => void;
}

/** Has ONNX Runtime map a graph's weights, where it would copy each out of the protobuf. */
export async function mappedSession(
  library: OnnxRuntime,
  graph: string,
  settings: ort.InferenceSession.SessionOptions,
): Promise<MappedSession | undefined> {
  // The runtime follows no link out of the folder, and Hugging Face's cache is made of links.
  const file = realpathSync(graph);
  const opened = statSync(file);
  const outline = outlineOf(file);
  if (!outline) return undefined;
  const extra = { session: { model_external_initializers_file_folder_path: dirname(file) } };
  return {
    session: await library.InferenceSession.create(outline, { ...settings, extra }),
    requireUnchanged() {
      const now = statSync(file, { throwIfNoEntry: false });
      if (now?.ino !== opened.ino || (now.size === opened.size && now.mtimeMs === opened.mtimeMs)) return;
      throw new CheckError(`${graph} was written to while it was in use. Load the bundle again.`);
    },
  };
}
