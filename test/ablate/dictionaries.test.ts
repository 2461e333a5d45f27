import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { analysisText } from '../../src/ablate/report/report.js';
import { ablate, type AblateOptions, analyseSweep, readSweep } from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows } from '../support/tiny.js';
import { toyOptions } from '../train/toy.js';

test('in a grid of dictionaries, each arm and baseline measures what a sweep of its dictionary alone does', async () => {
  const other = join(scratchFolder(), 'other.json');
  writeFileSync(other, JSON.stringify({ positive: ['said'], negative: ['while'] }));
  const base = {
    ...toyOptions({ data: toyRows(60) }),
    seeds: 1,
    lambda: [1],
    controls: false,
    variants: ['full', 'placebo'],
  };
  const sweep = async (options: Partial<AblateOptions>) => {
    const out = join(scratchFolder(), 'sweep');
    return { out, analysis: (await ablate({ ...base, ...options, out })).analysis! };
  };
  const { out, analysis } = await sweep({ grid: { lexicon: [base.lexicon, [other]] } });
  for (const [file, lexicon] of Object.entries({ 'words.json': base.lexicon, 'other.json': [other] })) {
    for (const { name, macroF1, attentionMass, uniformAttention } of (await sweep({ lexicon })).analysis
      .standings) {
      const wanted = /λ|dictionary/.test(name) ? `${name} lexicon=[${file}]` : name;
      const standing = analysis.standings.find((each) => each.name === wanted);
      expect(standing, wanted).toMatchObject({ macroF1, attentionMass, uniformAttention });
    }
  }
  expect(analysis.standings).toHaveLength(4 + 9 + 4);
  expect(analysis.uniformAttention).toBeNull();
  expect(analysisText(analysis)).toMatch(/Attention +Uniform/);
  expect(analysis.sliceRows.noDictionaryWord).toBeUndefined();
  expect(await analyseSweep(readSweep(out))).toEqual(analysis);
});
