import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { renderSvg } from '../../../src/report/figure.js';
import { COLOURS } from '../../../src/report/theme.js';
import { studyTone } from '../../../src/studies/tone/tone.js';
import { trendFigures } from '../../../src/studies/tone/trend-figures.js';
import { scratchFolder } from '../../support/machine.js';

test('a trend joins only years of mostly the same firms, and negative tone is not green', async () => {
  const files = join(scratchFolder(), 'texts.csv');
  const firmYears = ['A,2011', 'B,2011', 'A,2012', 'B,2012', 'C,2012', 'C,2013', 'D,2013', 'E,2014'];
  writeFileSync(
    files,
    ['firm,date,text', ...firmYears.map((own) => `${own}-03-01,The loss grew`)].join('\n'),
  );
  const [{ spec }] = trendFigures(await studyTone({ files }), 'negative');
  const lines = [
    ...(await renderSvg(spec)).matchAll(
      /<path aria-label="[^"]*Negative[^>]*line mark" d="([^"]*)" stroke="([^"]*)"/g,
    ),
  ];
  expect(lines.map(([, path, colour]) => [path.split('L').length, colour])).toEqual(
    [2, 1, 1].map((points) => [points, COLOURS.vermilion]),
  );
});
