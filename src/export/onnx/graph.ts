export const ELEMENT_TYPES = { float32: 1, uint8: 2, int8: 3, int32: 6, int64: 7, bool: 9 } as const;
export type ElementType = keyof typeof ELEMENT_TYPES;

/** The name of a tensor in the graph. */
export type Value = string;

/** Integers, or lists of them, unless marked. */
export type Attributes = Record<string, number | number[] | string | { float: number }>;

export interface Node {
  op: string;
  inputs: Value[];
  outputs: Value[];
  attributes: Attributes;
}

export interface Initializer {
  name: Value;
  type: ElementType;
  shape: number[];
  /** Called once, while the file is written, so that a model is never in memory whole. */
  values(): NodeJS.ArrayBufferView;
}

export interface Port {
  name: Value;
  type: ElementType;
  /** A name marks a dynamic axis. */
  shape: (string | number)[];
}

function typedArray(type: ElementType, values: number[]): NodeJS.ArrayBufferView {
  if (type === 'int64') return BigInt64Array.from(values, BigInt);
  return new {
    float32: Float32Array,
    uint8: Uint8Array,
    int8: Int8Array,
    int32: Int32Array,
    bool: Uint8Array,
  }[type](values);
}

/** An ONNX graph while it is built. */
export class Graph {
  readonly inputs: Port[] = [];
  readonly outputs: Port[] = [];
  private readonly nodes: Node[] = [];
  private readonly initializers = new Map<Value, Initializer>();

  input(port: Port): Value {
    this.inputs.push(port);
    return port.name;
  }

  output(port: Port, value: Value): void {
    this.outputs.push(port);
    this.nodes.push({ op: 'Identity', inputs: [value], outputs: [port.name], attributes: {} });
  }

  /** A node with several outputs. */
  many(op: string, count: number, inputs: Value[], attributes: Attributes = {}): Value[] {
    const outputs = Array.from({ length: count }, (_, index) => `${op}_${this.nodes.length}_${index}`);
    this.nodes.push({ op, inputs, outputs, attributes });
    return outputs;
  }

  op(op: string, inputs: Value[], attributes?: Attributes): Value {
    return this.many(op, 1, inputs, attributes)[0]!;
  }

  initializer(initializer: Initializer): Value {
    this.initializers.set(initializer.name, initializer);
    return initializer.name;
  }

  /** A scalar, or of a list, a vector. */
  constant(type: ElementType, value: number | number[]): Value {
    const shape = Array.isArray(value) ? [value.length] : [];
    const name = `${type}_${JSON.stringify(value)}`;
    return this.initializer({ name, type, shape, values: () => typedArray(type, [value].flat()) });
  }

  int(value: number | number[]): Value {
    return this.constant('int64', value);
  }

  float(value: number): Value {
    // The value names the constant, and a double's last bit can differ between versions of Node.
    return this.constant('float32', Math.fround(value));
  }

  cast(x: Value, type: ElementType): Value {
    return this.op('Cast', [x], { to: ELEMENT_TYPES[type] });
  }

  gather(table: Value, indices: Value, axis = 0): Value {
    return this.op('Gather', [table, indices], { axis });
  }

  /** 0 keeps an axis's size, and -1 takes what is left. */
  reshape(x: Value, shape: number[]): Value {
    return this.op('Reshape', [x, this.int(shape)]);
  }

  unsqueeze(x: Value, ...axes: number[]): Value {
    return this.op('Unsqueeze', [x, this.int(axes)]);
  }

  /** 0, 1, … along one of `x`'s axes. */
  indicesAlong(x: Value, axis: number): Value {
    return this.op('Range', [this.int(0), this.gather(this.op('Shape', [x]), this.int(axis)), this.int(1)]);
  }

  /** The nodes and initializers that the outputs depend on. */
  live(): { nodes: Node[]; initializers: Initializer[] } {
    const needed = new Set(this.outputs.map(({ name }) => name));
    const nodes = this.nodes.toReversed().filter(({ inputs, outputs }) => {
      const isNeeded = outputs.some((output) => needed.has(output));
      if (isNeeded) for (const input of inputs) needed.add(input);
      return isNeeded;
    });
    return {
      nodes: nodes.reverse(),
      initializers: [...this.initializers.values()].filter(({ name }) => needed.has(name)),
    };
  }
}
