import { setFlagsFromString } from 'node:v8';

/**
 * Lowers the level at which a long job's memory settles. Both settings hold for the whole process, so they
 * are for the command line to make and not the library.
 */
export function keepMemorySteady(): void {
  // Only a full collection frees the tokenizer's native results, and V8 would let the heap grow fourfold first.
  setFlagsFromString('--heap-growing-percent=50');
  // Scoring takes texts in order of length, so it needs far fewer kernels at a time than training does.
  process.env.ONEDNN_PRIMITIVE_CACHE_CAPACITY ??= '96';
}
