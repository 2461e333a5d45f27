import { closeSync, fstatSync, openSync } from 'node:fs';
import { BufferReader, Parser } from 'pickleparser';
import { openPromise } from 'yauzl';
import { z } from 'zod';
import { InputError } from '../../errors.js';
import { fill, type StoredTensor, unreadableWeights } from './stored-tensor.js';

// What torch.save writes: a pickle of views into storages, and the storages' bytes. A pickle is a program that
// calls Python by name. Here each name is looked up in a short table of our own, so nothing in the file is run.

const STORAGE_TYPES = new Map(
  Object.entries({
    'torch.FloatStorage': { dtype: 'F32', bytes: 4 },
    'torch.HalfStorage': { dtype: 'F16', bytes: 2 },
    'torch.BFloat16Storage': { dtype: 'BF16', bytes: 2 },
    'torch.DoubleStorage': { dtype: 'F64', bytes: 8 },
    'torch.LongStorage': { dtype: 'I64', bytes: 8 },
    'torch.IntStorage': { dtype: 'I32', bytes: 4 },
    'torch.ShortStorage': { dtype: 'I16', bytes: 2 },
    'torch.CharStorage': { dtype: 'I8', bytes: 1 },
    'torch.ByteStorage': { dtype: 'U8', bytes: 1 },
    'torch.BoolStorage': { dtype: 'BOOL', bytes: 1 },
  }),
);

const count = z.int().nonnegative();
/** 'storage', type, key, device, length and, in the legacy form, the part of it that is meant. */
const storageSchema = z
  .tuple([
    z.literal('storage'),
    z.object({ dtype: z.string(), bytes: count }),
    z.string(),
    z.unknown(),
    count,
    z.tuple([z.unknown(), count, count]).nullish(),
  ])
  .transform(([, type, key, , length, part]) => ({ ...type, key, length, first: part?.[1] ?? 0 }));
type Storage = z.output<typeof storageSchema>;

/** Storage, offset, shape and strides. */
const viewSchema = z.tuple([storageSchema, count, z.array(count), z.array(count)], z.unknown());

type Place = Pick<StoredTensor, 'start' | 'end'>;

interface Contents {
  state: unknown;
  /** By storage key. */
  places: Map<string, Place>;
}

function pickleParser(file: string, storages = new Map<string, Storage>()): Parser {
  function meaningOf(name: string): unknown {
    if (name === 'collections.OrderedDict') return (items?: [unknown, unknown][]) => new Map(items);
    if (/^torch\._utils\._rebuild_tensor(_v2)?$/.test(name)) return (...view: unknown[]) => view;
    if (name === 'torch._utils._rebuild_parameter') return (view: unknown) => view;
    if (STORAGE_TYPES.has(name)) return { ...STORAGE_TYPES.get(name) };
    throw new InputError(
      `${file} asks for ${name}, and only plain tensors are read: no code in the file is run. ` +
        "Save the model's weights with save_pretrained in transformers.",
    );
  }
  return new Parser({
    unpicklingTypeOfDictionary: 'Map',
    nameResolver: { resolve: (module, name) => meaningOf(`${module}.${name}`) as () => unknown },
    persistentResolver: {
      resolve(id) {
        const storage = storageSchema.safeParse(id).data;
        if (!storage) throw new Error('it holds something other than tensors');
        storages.set(storage.key, storage);
        return id;
      },
    },
  });
}

/** Since PyTorch 1.6: a zip of data.pkl and a file for each storage, none of them compressed. */
async function readZip(file: string, descriptor: number): Promise<Contents> {
  const zip = await openPromise(file, { autoClose: false });
  const places = new Map<string, Place>();
  try {
    for await (const entry of zip.eachEntry()) {
      const key = /^[^/]*\/(?:data\/)?(data\.pkl|byteorder|(?<=data\/).+)$/.exec(entry.fileName)?.[1];
      if (key === undefined) continue;
      if (entry.compressionMethod !== 0) throw new Error('it was compressed after torch.save wrote it');
      const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
      places.set(key, { start, end: start + entry.uncompressedSize });
    }
  } finally {
    zip.close();
  }
  const [order, pickle] = ['byteorder', 'data.pkl'].map((key) => {
    const place = places.get(key);
    return place && fill(descriptor, Buffer.alloc(place.end - place.start), place.start);
  });
  if (order?.toString() === 'big') throw new Error('it was written on a big-endian machine');
  if (!pickle) throw new Error('it is a zip that torch.save did not write');
  return { state: pickleParser(file).parse(pickle), places };
}

/** The end of the legacy form's first pickle. */
const LEGACY_MAGIC = Buffer.from('6cfc9c46f9206aa850192e', 'hex');
/** The pickles come first, and take about 200 bytes a tensor. */
const LEGACY_HEAD_BYTES = 4 * 2 ** 20;

/** Five pickles (magic, version, system, state, storage keys), then each storage after its 8-byte length. */
function readLegacy(file: string, descriptor: number): Contents {
  const { size } = fstatSync(descriptor);
  const head = fill(descriptor, Buffer.alloc(Math.min(size, LEGACY_HEAD_BYTES)), 0);
  const magic = head.subarray(0, 32).indexOf(LEGACY_MAGIC);
  if (magic < 0) throw new Error('torch.save did not write it');
  const reader = new BufferReader(head);
  reader.skip(magic + LEGACY_MAGIC.length);
  const storages = new Map<string, Storage>();
  const parser = pickleParser(file, storages);
  const [, , state, keys] = Array.from({ length: 4 }, () => parser.read<unknown>(reader));
  const places = new Map<string, Place>();
  let end = reader.position;
  for (const key of keys as string[]) {
    const { length, bytes } = storages.get(key)!;
    places.set(key, { start: end + 8, end: (end += 8 + length * bytes) });
  }
  if (end > size) throw new Error('it is cut short');
  return { state, places };
}

/** Finds the tensors of a pytorch_model.bin, and reads none of their values. */
export async function indexTorchFile(file: string): Promise<StoredTensor[]> {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    const isZip = fill(descriptor, Buffer.alloc(2), 0).toString() === 'PK';
    const { state, places } = isZip ? await readZip(file, descriptor) : readLegacy(file, descriptor);
    if (!(state instanceof Map)) throw new Error('it holds no tensors by name');
    return [...(state as Map<string, unknown>)].flatMap(([name, value]) => {
      const view = viewSchema.safeParse(value).data;
      if (!view) return [];
      const [{ key, dtype, bytes, first }, offset, shape, strides] = view;
      const place = places.get(key);
      if (!place || shape.length !== strides.length) throw new Error(`${name} is damaged`);
      return [
        { file, name, dtype, shape, strides, start: place.start + (first + offset) * bytes, end: place.end },
      ];
    });
  } catch (error) {
    throw unreadableWeights(file, error);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
