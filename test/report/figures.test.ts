import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { renderSvg } from '../../src/report/figure.js';
import { learningCurves } from '../../src/report/learning-curves.js';
import { renderPng } from '../../src/report/png.js';
import { confusionFigure, reliabilityBins } from '../../src/report/score-charts.js';
import { drawnWidth } from '../../src/report/text.js';
import { scratchFolder, writeFiles } from '../support/machine.js';

const confusionOf = (labels: string[]) =>
  confusionFigure(
    {
      labels,
      confusion: [
        [8, 2],
        [1, 3],
      ],
    },
    'rows',
  );
const textsOf = (svg: string) => [...svg.matchAll(/>([^<]+)<\/text>/g)].map(([, text]) => text);

test('a confusion matrix shows counts, shares of each true label, and any label as text', async () => {
  const svg = await renderSvg(confusionOf(['__proto__', '<b>"&\x07']).spec);
  expect(textsOf(svg).slice(0, 8)).toEqual(['8', '2', '1', '3', '80.0%', '20.0%', '25.0%', '75.0%']);
  expect(textsOf(svg)).toEqual(expect.arrayContaining(['__proto__', '&lt;b&gt;"&amp;\ufffd']));
  const { width } = await sharp(await renderPng(svg)).metadata();
  expect(width).toBe(3 * Number(/width="(\d+)"/.exec(svg)![1]));
});

test('text is measured as it is drawn', async () => {
  const text = 'Validation macro-F1 of Nestlé, WITH 1,234 little items';
  const svg = `<svg width="900" height="40"><rect width="900" height="40" fill="white"/><text x="9" y="25" font-size="20" font-family="Arimo">${text}</text></svg>`;
  const { info } = await sharp(await renderPng(svg))
    .trim()
    .toBuffer({ resolveWithObject: true });
  expect(drawnWidth(text, 20) / (info.width / 3)).toBeCloseTo(1, 1);
  expect(drawnWidth('贵州茅台', 20)).toBe(80);
});

test('a long log is drawn as means of neighbours', () => {
  const log = Array.from(
    { length: 4000 },
    (_, step) =>
      ({
        type: 'train',
        step,
        epoch: step,
        loss: 1,
        crossEntropy: step % 2,
        dictionaryLoss: 0,
        gradientNorm: 1,
        learningRate: 1,
      }) as const,
  );
  const [loss, ...others] = learningCurves(log);
  expect(others).toEqual([]);
  expect((loss!.spec.data as { values: { value: number }[] }).values.map(({ value }) => value)).toEqual(
    Array(200).fill(0.5),
  );
});

test("reliability bins have Wilson's intervals", () => {
  const outcomes = Array.from({ length: 263 }, (_, row) => ({
    truth: row < 81 ? 0 : 1,
    probabilities: [0.75, 0.25],
  }));
  const [bin, sure] = reliabilityBins([{ truth: 1, probabilities: [0, 1] }, ...outcomes]);
  // SciPy: binomtest(81, 263).proportion_ci(method='wilson')
  expect([bin!.count, bin!.confidence, bin!.low, bin!.high]).toEqual([
    263,
    0.75,
    expect.closeTo(0.2553, 4),
    expect.closeTo(0.3662, 4),
  ]);
  expect(sure).toMatchObject({ count: 1, accuracy: 1 });
});

test('with no font installed, Latin is drawn, and Chinese is refused with the command that mends it', () => {
  const folder = scratchFolder();
  writeFiles(folder, { 'fonts.conf': `<fontconfig><cachedir>${folder}/cache</cachedir></fontconfig>` });
  const blocks = [
    { ...confusionOf(['λ café', 'up']), name: 'latin' },
    { ...confusionOf(['负面', '口']), name: 'chinese' },
  ];
  const script = `const { writeReport } = await import(process.argv[1]);
    await writeReport(process.argv[2], JSON.parse(process.argv[3]), { onEvent: ({ message }) => console.log(message) });`;
  const report = JSON.stringify({ title: 'Fonts', sections: [{ heading: 'Both', blocks }] });
  const notices = execFileSync(
    process.execPath,
    ['--input-type=module', '-e', script, packageFile('dist/report/write.js'), folder, report],
    {
      env: { ...process.env, FONTCONFIG_FILE: join(folder, 'fonts.conf') },
      encoding: 'utf8',
    },
  );
  expect(notices).toMatch(/^Some figures .* has 负 面 口, .*sudo apt install fonts-noto-cjk\).*\n$/);
  expect(readdirSync(join(folder, 'figures')).sort()).toEqual(['chinese.svg', 'latin.png', 'latin.svg']);
  expect(readFileSync(join(folder, 'report.html'), 'utf8').match(/<img /g)).toHaveLength(2);
});

test.each([
  [0.9499, ['0.90', '1.00']],
  [1, ['0.95', '1.00']],
])('validation scores near %d are not magnified', async (macroF1, ends) => {
  const line = { step: 1, epoch: 1, macroF1, accuracy: Math.max(macroF1, 0.95), crossEntropy: 1, best: true };
  const { spec } = learningCurves([{ type: 'validation', ...line }]).at(-1)!;
  expect(await renderSvg(spec)).toContain(`values from ${ends.join(' to ')}`);
});
