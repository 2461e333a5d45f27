import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../src/base/random.js';
import { writeAtomically } from '../../src/io/files.js';
import { encoderSpecs } from '../../src/models/encoders/encoder.js';
import { readEncoderConfig } from '../../src/models/encoders/families.js';
import { safetensorsBytes } from '../../src/models/weight-files/safetensors.js';

const DEVIATION = 0.02;

function randomValues(name: string, shape: number[]): Float32Array {
  const random = seededRandom('random encoder', name);
  const centre = name.endsWith('LayerNorm.weight') ? 1 : 0;
  // Uniform draws cost less than normal ones, and a width of √12 has a deviation of 1.
  const width = DEVIATION * Math.sqrt(12);
  const values = new Float32Array(shape.reduce((a, b) => a * b));
  for (let index = 0; index < values.length; index++) values[index] = centre + width * (random() - 0.5);
  return values;
}

/** Writes the encoder that `template`'s config and tokenizer describe, with `changes` and seeded random weights. */
export function writeRandomEncoder(template: string, folder: string, changes: object = {}): void {
  cpSync(template, folder, { recursive: true });
  const config = JSON.parse(readFileSync(join(template, 'config.json'), 'utf8')) as object;
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ ...config, ...changes }));
  const { architecture, storedNames } = readEncoderConfig(folder);
  const tensors = encoderSpecs(architecture).flatMap((spec) =>
    storedNames(spec.name).map(([name = ''], _, parts) => {
      const shape = spec.shape.with(0, spec.shape[0]! / parts.length);
      return { name, shape, values: () => randomValues(name, shape) };
    }),
  );
  writeAtomically(join(folder, 'model.safetensors'), safetensorsBytes(tensors));
}
