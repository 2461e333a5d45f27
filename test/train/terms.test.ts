import { expect, test } from 'vitest';
import { handedDown } from '../../src/train/prepare/terms.js';

test('a run hands down its data, and an encoder or a dictionary whose licence is not open', () => {
  const record = {
    data: { train: { name: 'rows.csv', sha256: 'a' } },
    encoder: { name: '/models/closed', licence: 'cc-by-nc-4.0' },
    lexicons: [
      { name: 'builtin', licence: 'MIT' },
      { name: 'own.csv', sha256: 'b' },
      { name: 'paid.csv', sha256: 'c', licence: 'Commercial use needs a licence' },
    ],
  };
  expect(handedDown(record as never).map(({ name }) => name)).toEqual(['rows.csv', 'closed', 'paid.csv']);
});
