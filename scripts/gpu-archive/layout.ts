// What the packer and the runner agree on. Paths are from the archive's root.

/** Set-up's cache, which starts with CUDA's crt/ headers in it. */
export const CACHE = 'cache';
/** BERT-base without its weights. */
export const ENCODER = 'bert-base-uncased';
export const ENCODER_FILES = ['config.json', 'tokenizer.json'];
/** Names the commit that was packed. */
export const REVISION = 'REVISION';

export const DEVICE_TESTS = [
  'test/models/reference.both.test.ts',
  'test/backend/ops.test.ts',
  'test/backend/dropout.both.test.ts',
  'test/train/capture.test.ts',
  'test/train/fp16.test.ts',
];
