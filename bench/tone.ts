// `study tone` against BeautifulSoup and against bare lxml, each with scikit-learn, as whole processes:
// `npx tsx bench/tone.ts [FILING...]`. Without filings it writes seeded ones, shaped like inline XBRL.
import { copyFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extname, join } from 'node:path';
import { Command } from 'commander';
import { packageFile } from '../src/base/paths.js';
import { seededRandom } from '../src/base/random.js';
import { sum } from '../src/stats/summary.js';
import type { ScoredDocument } from '../src/studies/tone/results.js';
import { pythonOption, race } from './measure.js';
import { ourCommand, timeProcess, type Timing } from './process.js';

const command = new Command()
  .argument('[filings...]', 'real ones, which are copied to make many')
  .option('--many <n>', 'filings in the larger race', Number, 30)
  .option('--rounds <n>', 'turns of each contender', Number, 2)
  .addOption(pythonOption())
  .parse();
const { many, rounds, python } = command.opts<{ many: number; rounds: number; python: string }>();
const real = command.args;

const folder = mkdtempSync(join(tmpdir(), 'bench-tone-'));
const written = (name: string, content: string): string => {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
};

const builtin = JSON.parse(readFileSync(packageFile('assets/lexicon-en.json'), 'utf8')) as Record<
  string,
  string[]
>;
const [negative, positive] = [builtin.negative!, builtin.positive!].map((entries) =>
  entries.filter((entry) => /^[a-z]{3,}$/.test(entry)),
) as [string[], string[]];
const lexicon = written('words.json', JSON.stringify({ negative, positive }));

/** At 120 pages, about the bytes, elements and words of a large firm's 10-K. */
function filing(seed: number, pages = 120): string {
  const random = seededRandom('tone', seed);
  const times = (count: number, make: () => string): string => Array.from({ length: count }, make).join('');
  const pick = (words: string[]): string => words[Math.floor(random() * words.length)]!;
  const madeUp = (): string =>
    Math.floor(5000 ** random() + 1300)
      .toString(36)
      .replace(/\d/g, (digit) => `${'aeiou'[Number(digit) % 5]}st`);
  const word = (): string =>
    random() < 0.03 ? pick(random() < 0.7 ? negative : positive) : random() < 0.2 ? 'of' : madeUp();
  const span = (text: string): string =>
    `<span style="color:#000000;font-family:'Times New Roman',sans-serif;font-size:10pt;font-weight:400;line-height:120%">${text}</span>`;
  const paragraph = (): string =>
    `<div style="margin-bottom:6pt">${times(3, () => span(`The&#160;${times(25, () => `${word()} `)}&#8217;24. `))}</div>`;
  const cell = (content: string): string =>
    `<td style="background-color:#cceeff;padding:2px 1pt;text-align:right;vertical-align:bottom">${content}</td>`;
  const figure = (): string =>
    cell(
      span(
        `<ix:nonFraction contextRef="c-1" name="us-gaap:Assets">${Math.floor(random() * 1e5)}</ix:nonFraction>`,
      ),
    ) + cell('');
  const table = (): string =>
    `<table>${times(13, () => `<tr>${cell(span(word()))}${times(3, figure)}</tr>`)}</table>`;
  const hidden = times(
    600,
    () => '<xbrli:context><xbrli:entity>us-gaap:LossMember</xbrli:entity></xbrli:context>',
  );
  const body = times(pages, () => `${times(9, paragraph)}${table()}<hr style="page-break-after:always"/>`);
  return `<html><body><div style="display:none"><ix:header>${hidden}</ix:header></div>${body}</body></html>`;
}

function nthFiling(place: number): string {
  if (real.length === 0) return written(`${place}.htm`, filing(place));
  const source = real[place % real.length]!;
  const copy = join(folder, place + extname(source));
  copyFileSync(source, copy);
  return copy;
}

const ours = (files: string[]): (string | number)[] =>
  ourCommand('study', 'tone', ...files, '--lexicon', lexicon, '--json');
const shown = ({ seconds, peakMemoryBytes }: Timing): string =>
  `${seconds.toFixed(2)} s, ${Math.round(peakMemoryBytes / 1e6)} MB`;

/** The largest relative difference in a document's length, negative share or negative TF-IDF tone. */
function disagreement(...timings: [Timing, Timing]): number {
  const [own, other] = timings.map(({ stdout }) =>
    (JSON.parse(stdout) as { documents: ScoredDocument[] }).documents.flatMap(
      ({ words, proportional, tfidf }) => [words, proportional.negative!, tfidf.negative!],
    ),
  ) as [number[], number[]];
  return Math.max(...own.map((value, at) => Math.abs(value / other[at]! - 1)));
}

try {
  const all = Array.from({ length: many }, (_, place) => nthFiling(place));
  for (const files of [all.slice(0, 2), all]) {
    const peer = (parser: string): string[] => [
      python,
      packageFile('bench/peer/tone.py'),
      parser,
      lexicon,
      ...files,
    ];
    const timings = race({ ours: ours(files), soup: peer('soup'), lxml: peer('lxml') }, rounds);
    const megabytes = Math.round(sum(files.map((file) => statSync(file).size)) / 1e6);
    console.log(`${files.length} filings, ${megabytes} MB: ours ${shown(timings.ours)}`);
    for (const name of ['soup', 'lxml'] as const) {
      // Real filings have page headers and borderline tables, which the peers treat more simply.
      const gap = disagreement(timings.ours, timings[name]);
      if (real.length === 0 && !(gap < 1e-9)) throw new Error(`The ${name} peer's tones differ by ${gap}.`);
      const ratio = (timings[name].seconds / timings.ours.seconds).toFixed(1);
      console.log(`  ${name} ${shown(timings[name])}: ${ratio}x; tones within ${(100 * gap).toFixed(1)}%`);
    }
  }
  const shapes: Record<string, (size: number) => string> = {
    'a filing': (size) => filing(0, 100 * size),
    'one line of text': (size) => 'Sales were good but not great, and losses grew. '.repeat(40_000 * size),
    'nested tables': (size) => `<html>${'<table><tr><td><b>Net loss '.repeat(30_000 * size)}`,
  };
  for (const [name, make] of Object.entries(shapes)) {
    const [small, large] = [1, 10].map((size) =>
      timeProcess([...ours([written('one.txt', make(size))]), '--vader']),
    );
    console.log(`With VADER, ${name}: ${shown(small!)}; ten times as much: ${shown(large!)}`);
  }
} finally {
  rmSync(folder, { recursive: true });
}
