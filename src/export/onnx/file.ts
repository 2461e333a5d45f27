import { basename } from 'node:path';
import { create, type MessageInitShape, toBinary } from '@bufbuild/protobuf';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import * as onnx from 'onnx-buf';
import { VERSION } from '../../base/version.js';
import { writeAtomically } from '../../io/files.js';
import {
  type Attributes,
  ELEMENT_TYPES,
  type Graph,
  type Initializer,
  type Node,
  type Port,
} from './graph.js';

/** The first with LayerNormalization. The older the opset, the more runtimes load it. */
export const OPSET = 17;
const IR_VERSION = 8n;
/** The oldest that bundles have been run on. */
export const LEAST_ONNX_RUNTIME = '1.15.1';

/** Protobuf's limit is 2 GiB; the rest is room for the nodes. */
const MAX_EMBEDDED_BYTES = 2 ** 31 - 2 ** 24;
/** A runtime can map aligned data instead of reading it. Smaller tensors stay in the graph, for shape inference. */
const PAGE_BYTES = 4096;

const ELEMENT_BYTES = { float32: 4, uint8: 1, int8: 1, int32: 4, int64: 8, bool: 1 };
const byteLength = ({ type, shape }: Initializer): number =>
  shape.reduce((bytes, size) => bytes * size, ELEMENT_BYTES[type]);

function attribute([name, value]: [string, Attributes[string]]): MessageInitShape<
  typeof onnx.AttributeProtoSchema
> {
  const { INT, INTS, STRING, FLOAT } = onnx.AttributeProto_AttributeType;
  if (typeof value === 'number') return { name, type: INT, i: BigInt(value) };
  if (typeof value === 'string') return { name, type: STRING, s: new TextEncoder().encode(value) };
  return Array.isArray(value)
    ? { name, type: INTS, ints: value.map(BigInt) }
    : { name, type: FLOAT, f: value.float };
}

function nodeProto({ op, inputs, outputs, attributes }: Node): MessageInitShape<typeof onnx.NodeProtoSchema> {
  return {
    name: outputs[0],
    opType: op,
    input: inputs,
    output: outputs,
    attribute: Object.entries(attributes).map(attribute),
  };
}

function portProto({ name, type, shape }: Port): MessageInitShape<typeof onnx.ValueInfoProtoSchema> {
  const dim = shape.map((size) => ({
    value:
      typeof size === 'string'
        ? { case: 'dimParam' as const, value: size }
        : { case: 'dimValue' as const, value: BigInt(size) },
  }));
  return {
    name,
    type: { value: { case: 'tensorType', value: { elemType: ELEMENT_TYPES[type], shape: { dim } } } },
  };
}

const entries = (record: Record<string, string | number>): { key: string; value: string }[] =>
  Object.entries(record).map(([key, value]) => ({ key, value: String(value) }));

/** Part of a message, whose length is known before its bytes are made. */
interface Piece {
  length: number;
  bytes(): NodeJS.ArrayBufferView;
}

const ready = (bytes: Uint8Array): Piece => ({ length: bytes.length, bytes: () => bytes });
const dataOf = (tensor: Initializer): Piece => ({ length: byteLength(tensor), bytes: () => tensor.values() });

/** The library would copy the whole model into one buffer, several times. This frames a field around its pieces. */
function field({ number }: { number: number }, pieces: Piece[]): Piece[] {
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  return [ready(new BinaryWriter().tag(number, WireType.LengthDelimited).uint32(length).finish()), ...pieces];
}

function* bytesOf(pieces: Piece[]): Generator<NodeJS.ArrayBufferView> {
  for (const piece of pieces) yield piece.bytes();
}

/** Writes `file`, and past `maxEmbeddedBytes` of weights, `file.data` too. */
export function writeOnnx(
  file: string,
  graph: Graph,
  metadata: Record<string, string>,
  maxEmbeddedBytes = MAX_EMBEDDED_BYTES,
): void {
  const { nodes, initializers } = graph.live();
  const isLarge = initializers.reduce((sum, tensor) => sum + byteLength(tensor), 0) > maxEmbeddedBytes;
  const dataFile = `${file}.data`;
  const external: Piece[] = [];
  let offset = 0;

  function tensorPieces(tensor: Initializer): Piece[] {
    const data = dataOf(tensor);
    const proto = create(onnx.TensorProtoSchema, {
      name: tensor.name,
      dataType: ELEMENT_TYPES[tensor.type],
      dims: tensor.shape.map(BigInt),
    });
    if (!isLarge || data.length < PAGE_BYTES) {
      return [
        ready(toBinary(onnx.TensorProtoSchema, proto)),
        ...field(onnx.TensorProtoSchema.field.rawData, [data]),
      ];
    }
    const externalData = entries({ location: basename(dataFile), offset, length: data.length });
    const padding = (PAGE_BYTES - (data.length % PAGE_BYTES)) % PAGE_BYTES;
    external.push(data, ready(new Uint8Array(padding)));
    offset += data.length + padding;
    const { name, dataType, dims } = proto;
    const dataLocation = onnx.TensorProto_DataLocation.EXTERNAL;
    return [
      ready(
        toBinary(
          onnx.TensorProtoSchema,
          create(onnx.TensorProtoSchema, { name, dataType, dims, dataLocation, externalData }),
        ),
      ),
    ];
  }

  const model = create(onnx.ModelProtoSchema, {
    irVersion: IR_VERSION,
    opsetImport: [{ domain: '', version: BigInt(OPSET) }],
    producerName: 'bert-dca',
    producerVersion: VERSION,
    metadataProps: entries(metadata),
  });
  const structure = create(onnx.GraphProtoSchema, {
    name: 'bert-dca',
    node: nodes.map(nodeProto),
    input: graph.inputs.map(portProto),
    output: graph.outputs.map(portProto),
  });
  const pieces = [
    ready(toBinary(onnx.ModelProtoSchema, model)),
    ...field(onnx.ModelProtoSchema.field.graph, [
      ready(toBinary(onnx.GraphProtoSchema, structure)),
      ...initializers.flatMap((tensor) =>
        field(onnx.GraphProtoSchema.field.initializer, tensorPieces(tensor)),
      ),
    ]),
  ];
  writeAtomically(file, bytesOf(pieces));
  if (external.length > 0) writeAtomically(dataFile, bytesOf(external));
}
