import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { type DoneCell, readSweep } from '../../src/ablate/sweep-folder.js';
import { ablate, train } from '../../src/index.js';
import { FrozenCache } from '../../src/infer/frozen.js';
import { toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, parseLines, toyOptions } from '../train/toy.js';

const linesIn = (...path: string[]) => parseLines(readFileSync(join(...path), 'utf8'));

test('a cell trains on the texts that its draw left out, never on held-out ones, and just as train does', async () => {
  const base = toyOptions({ set: { 'train.maxSteps': 6, 'encoder.freeze': 1, 'train.batchSize': 64 } });
  const data = writeRows(join(dirname(base.out), 'rows.jsonl'), toyRows(60));
  const options = {
    ...base,
    data,
    unlabelled: data,
    rows: [15],
    seeds: 1,
    controls: false,
    baselines: false,
  };
  const caching = vi.spyOn(FrozenCache, 'of');
  const { sweep, winner } = await ablate(options);
  const cachedRows = () =>
    caching.mock.calls.splice(0).map(([, , parts]) => parts.map(({ length }) => length));
  const cachedByCell = cachedRows();
  expect(cachedByCell).toHaveLength(2);
  const textsOf = (part: string) => new Set(linesIn(sweep, `parts/${part}.jsonl`).map(({ text }) => text));
  const parts = ['train', 'validation', 'test', 'unlabelled'].flatMap((part) => [...textsOf(part)]);
  expect([parts.length, new Set(parts).size]).toEqual([60, 60]);

  const { run } = await train({ config: winner!.config, out: `${sweep}-run` });
  expect(cachedRows()).toEqual(cachedByCell);
  const [cell] = readSweep(sweep).cells as DoneCell[];
  linesIn(run, 'validation.jsonl').forEach(({ probabilities }, row) =>
    Object.values(probabilities as number[]).forEach((probability, label) =>
      expect(probability).toBeCloseTo(cell!.validation.probabilities[row]![label]!, 4),
    ),
  );

  const grid = { 'teacher.filter': ['dictionary', 'none'], 'teacher.keep': [0, 0.5] };
  await ablate({ ...options, grid });
  const cells = readSweep(sweep).cells as DoneCell[];
  expect(new Set(cells.map(({ validation }) => String(validation.probabilities))).size).toBe(3);
  await expectRefusal(ablate({ ...options, unlabelled: undefined }), /its unlabelled rows have changed/);
  await expectRefusal(ablate({ ...options, unlabelled: undefined, grid }), /Give --unlabelled/);
});
