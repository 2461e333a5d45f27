import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll, describe, expect, it } from 'vitest';
import { startBackend } from '../../../src/backend/open.js';
import { packageFile } from '../../../src/base/paths.js';
import { predict } from '../../../src/infer/predict/predict.js';
import { mean } from '../../../src/stats/summary.js';
import { type ContextsOptions, studyContexts } from '../../../src/studies/contexts/contexts.js';
import { readFitted } from '../../../src/studies/contexts/fitted.js';
import { readShares } from '../../../src/studies/contexts/shares.js';
import { studyRegress } from '../../../src/studies/regress/regress.js';
import { cli, expectFailure } from '../../support/cli.js';
import { scratchFolder, writeFiles } from '../../support/machine.js';
import { RUNTIME, writeRows, writeTinyEncoder } from '../../support/tiny.js';
import { plantedStudy, TOPICS } from './planted.js';

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
afterAll(() => rmSync(folder, { recursive: true }));
const encoder = writeTinyEncoder(join(folder, 'encoder'));
const { rows, files, lexicon, outcomes } = plantedStudy(folder);
const out = join(folder, 'out');
const regression = { outcomes, formula: 'y ~ size | firm', cluster: 'firm', draws: 5 };
const study = await studyContexts({
  ...RUNTIME,
  files,
  lexicon,
  encoder,
  k: 4,
  sample: 500,
  out,
  ...regression,
});
const effects = study.effects!;

const rowsOf = (from: string, file: string) =>
  parse<Record<string, string>>(readFileSync(join(from, file)), { columns: true });
const contextOf = (topic: number) =>
  study.contexts.find(({ central }) => central[0]!.includes(TOPICS[topic]!))!.context;
const [raising, lowering] = [0, 1].map((topic) => `negative_${contextOf(topic)}`) as [string, string];
const run = (options: ContextsOptions) => studyContexts({ ...RUNTIME, out: scratchFolder(), ...options });

describe('from texts to the table', () => {
  it('gives each topic a context, and each document its shares', () => {
    const clauses = rowsOf(out, 'clauses.csv');
    expect([clauses.length, study.clauses, study.sampled]).toEqual([4800, 4800, 500]);
    const pairs = clauses.map(({ context, clause }) => `${context} ${clause!.split(' ')[1]}`);
    expect(new Set(pairs).size).toBe(4);
    const [first] = rowsOf(out, 'shares.csv');
    const count = (phrase: string) => rows[0]!.text.split(phrase).length - 1;
    expect(Number(first!.negative)).toBe(count('fell') / 20);
    expect(Number(first![raising])).toBe(count('supply fell') / count(TOPICS[0]!));
    expect(Number(first![`context_${contextOf(3)}`])).toBe(count(TOPICS[3]!) / 20);
  });

  it('recovers effects of opposite signs that the document-level model misses', () => {
    expect(effects.documentLevel.coefficients.negative!.p).toBeGreaterThan(0.1);
    expect(effects.lasso.coefficients[raising]).toBeGreaterThan(8);
    expect(effects.lasso.coefficients[lowering]).toBeLessThan(-8);
    for (const { coefficients } of [effects.postLasso!, effects.doubleLasso!]) {
      expect(Math.abs(coefficients[raising]!.estimate - 10)).toBeLessThan(1);
      expect(Math.abs(coefficients[lowering]!.estimate + 10)).toBeLessThan(1);
      expect(coefficients.size!.estimate).toBeCloseTo(2, 0);
    }
    expect(readFileSync(join(out, 'tables/regressions.md'), 'utf8')).toMatch(
      /Document.*Post-LASSO.*Double LASSO.*R² is 0\.\d+, and 0 of 5 random assignments do as well/s,
    );
    expect(readdirSync(join(out, 'figures'))).toContain('merging.svg');
  });

  it('agrees with study regress on the shares file', async () => {
    const data = rowsOf(out, 'shares.csv').map((shares, at) => ({ ...shares, ...rows[at] }));
    for (const name of Object.keys(effects.lasso.coefficients)) {
      const usual = mean(data.filter((row) => row[name] !== '').map((row) => Number(row[name])));
      for (const row of data) row[name] ||= usual;
    }
    const formula = `y ~ size + ${Object.keys(effects.lasso.coefficients).join(' + ')} | firm`;
    const expected = (await studyRegress({ data, formula, cluster: 'firm' })).coefficients![raising]!;
    expect(effects.postLasso!.coefficients[raising]!.estimate).toBeCloseTo(expected.estimate, 8);
    expect(effects.postLasso!.coefficients[raising]!.se).toBeCloseTo(expected.se, 8);
  });

  it('finds nothing in random contexts, and the document’s coefficient in all contexts merged', () => {
    const { real, random } = effects.assignment;
    expect(real.heldOutR2).toBeGreaterThan(0.8);
    expect(random.map(({ heldOutR2 }) => heldOutR2 < 0.1)).toEqual([true, true, true, true, true]);
    const [single, , all] = effects.merged.filter(({ side }) => side === 'negative');
    expect([single!.low < -8, single!.high > 8]).toEqual([true, true]);
    expect(all!.median).toBeCloseTo(effects.documentLevel.coefficients.negative!.estimate, 8);
  });

  it('runs the regression again from the saved shares alone', async () => {
    expect((await studyContexts({ reuse: out, ...regression })).effects).toEqual(effects);
  });

  it('counts the rows and the documents that the join leaves', async () => {
    const some = [...outcomes.slice(3), { ...outcomes[0], document: 'other' }];
    const { documentLevel } = (await studyContexts({ reuse: out, ...regression, outcomes: some, draws: 0 }))
      .effects!;
    expect(documentLevel.dropped).toEqual({ 'a row of no document': 1, 'a document with no row': 3 });
    expect(documentLevel.observations).toBe(237);
  });
});

describe('saved contexts', () => {
  it('give the same assignments to the documents in other company', async () => {
    const again = scratchFolder();
    const some = writeRows(join(folder, 'some.jsonl'), rows.slice(100, 130));
    await run({ apply: out, files: [some], lexicon, out: again });
    expect(rowsOf(again, 'clauses.csv')).toEqual(rowsOf(out, 'clauses.csv').slice(2000, 2600));
    expect(rowsOf(again, 'shares.csv')).toEqual(rowsOf(out, 'shares.csv').slice(100, 130));
  });

  it('are fitted in int8 by default where the CPU has it, and applied in the precision of their fit', async () => {
    const fresh = scratchFolder();
    const precisionOf = async (options: ContextsOptions) => {
      const notices: string[] = [];
      const onEvent = (event) => event.type === 'notice' && notices.push(event.message);
      await run({ files, lexicon, precision: undefined, onEvent, ...options });
      return /int8|fp32|bf16/.exec(notices.join())![0];
    };
    const { runtime } = await startBackend({ ...RUNTIME, precision: 'auto', suitsInt8: true });
    const expected = runtime.precision === 'int8' ? 'int8' : 'fp32';
    expect(await precisionOf({ encoder, k: 4, sample: 500, out: fresh })).toBe(expected);
    expect(rowsOf(fresh, 'clauses.csv')).toEqual(rowsOf(out, 'clauses.csv'));
    expect([await precisionOf({ apply: fresh }), await precisionOf({ apply: out })]).toEqual([
      expected,
      'fp32',
    ]);
  });

  it.each([1, 2])(
    'of format %i still give their clauses and contexts, and their shares still open',
    async (format) => {
      const [first, stored] = [1, format].map((own) => packageFile(`test/fixtures/contexts-format-${own}`));
      const again = scratchFolder();
      await run({
        apply: stored,
        precision: undefined,
        encoder: join(first, 'encoder'),
        files: [join(first, 'texts.jsonl')],
        out: again,
      });
      const placed = (from: string) =>
        rowsOf(from, 'clauses.csv').map(({ context, clause }) => [context, clause]);
      expect(placed(again)).toEqual(placed(first));

      for (const [folder, listed] of [
        [stored, first],
        [again, again],
      ]) {
        const counts = await readShares(folder, readFitted(folder));
        const clauses = rowsOf(listed, 'clauses.csv');
        for (const kind of ['all', 'negative', 'positive']) {
          const countOf = (id: string, context: number) =>
            clauses.filter(
              (row) =>
                row.document === id &&
                Number(row.context) === context &&
                [row.sentiment, 'all'].includes(kind),
            ).length;
          expect(counts[kind].map((column) => [...column])).toEqual(
            [1, 2, 3, 4].map((context) => counts.documents.map(({ id }) => countOf(id, context))),
          );
        }
      }
      expect((await studyContexts({ reuse: stored })).clauses).toBe(placed(first).length);
    },
  );

  it('refuse the shares of another format', async () => {
    const mixed = scratchFolder();
    cpSync(packageFile('test/fixtures/contexts-format-2/contexts.json'), join(mixed, 'contexts.json'));
    cpSync(packageFile('test/fixtures/contexts-format-1/shares.csv'), join(mixed, 'shares.csv'));
    await expect(run({ reuse: mixed })).rejects.toThrow(/not the sum of its 4/);
  });

  it('say when the shares are measured another way, and do not look for a moved folder on the Hub', async () => {
    const notices: string[] = [];
    const onEvent: ContextsOptions['onEvent'] = (event) =>
      event.type === 'notice' && notices.push(event.message);
    const apply = packageFile('test/fixtures/contexts-format-1');
    await expect(run({ apply, files, lexicon, section: 'mda', onEvent })).rejects.toThrow(
      /no folder encoder here.*--encoder/,
    );
    expect(notices.join()).toMatch(/give the same --lexicon.*saved with --section all/);
  });

  it('refuse the shares of other contexts', async () => {
    const [mixed, stored] = [scratchFolder(), readFileSync(join(out, 'contexts.json'), 'utf8')];
    const fitted = JSON.parse(stored) as { contexts: unknown[] };
    fitted.contexts.pop();
    writeFileSync(join(mixed, 'contexts.json'), JSON.stringify(fitted));
    cpSync(join(out, 'shares.csv'), join(mixed, 'shares.csv'));
    await expect(run({ reuse: mixed })).rejects.toThrow(/line 2, column "clauses": not the sum of its 3/);
  });

  it('refuse other weights, a newer format and a damaged file', async () => {
    const other = writeTinyEncoder(scratchFolder(), { num_hidden_layers: 1 });
    await expect(run({ apply: out, files, encoder: other })).rejects.toThrow(
      /not those of the saved contexts/,
    );
    const file = join(scratchFolder(), 'contexts.json');
    writeFileSync(file, '{"format": 3}');
    await expect(run({ apply: file, files })).rejects.toThrow(/format 3 is newer/);
    writeFileSync(file, readFileSync(join(out, 'contexts.json'), 'utf8').replace('"pattern": "', '$&('));
    await expect(run({ apply: file, files })).rejects.toThrow(/contexts\.json: .*regular expression/);
  });
});

describe('other ways', () => {
  const few = [writeRows(join(folder, 'few.jsonl'), rows.slice(0, 10))];

  it('says so when no k qualifies, and fits the same contexts from the same seed', async () => {
    const notices: string[] = [];
    const onEvent: ContextsOptions['onEvent'] = (event) =>
      event.type === 'notice' && notices.push(event.message);
    const [first, second] = [scratchFolder(), scratchFolder()];
    const options = { files: few, encoder, minK: 1, maxK: 2, references: 2, onEvent };
    expect((await run({ ...options, out: first })).gap!.k).toBeNull();
    expect(notices).toContainEqual(expect.stringMatching(/^No k from 1 to 2 meets/));
    await run({ ...options, out: second });
    expect(readFileSync(join(second, 'contexts.json'))).toEqual(readFileSync(join(first, 'contexts.json')));
  });

  it('takes a model’s label for each whole clause', async () => {
    const [model, judged] = [packageFile('test/fixtures/run-format-2'), scratchFolder()];
    await run({ apply: out, files: few, model, out: judged });
    const clauses = rowsOf(judged, 'clauses.csv');
    const data = clauses.map(({ clause }) => ({ text: clause, entity: clause }));
    const predictions = await predict({ ...RUNTIME, model, data });
    expect(clauses.map(({ sentiment }) => sentiment)).toEqual(
      predictions.map(({ prediction }) => prediction),
    );
  });

  it('keeps the shares when the regression cannot be run, and no earlier report beside them', async () => {
    const kept = scratchFolder();
    cpSync(out, kept, { recursive: true });
    writeFiles(kept, { 'tables/mine.csv': 'a' });
    const options = { files: few, encoder, k: 2, outcomes, formula: 'y ~ 1', out: kept, overwrite: true };
    await expect(run(options)).rejects.toThrow(/10 documents have an outcome.*--reuse/);
    expect(readdirSync(kept, { recursive: true }).sort().join(' ')).toBe(
      '.bert-dca-files clauses.csv contexts.json figures shares.csv tables tables/mine.csv',
    );
  });

  it('never replaces an input', async () => {
    const own = scratchFolder();
    writeFiles(own, { 'clauses.csv': 'text\nSales rose.\n' });
    const options = { files: [join(own, 'clauses.csv')], encoder, k: 1, out: own, overwrite: true };
    await expect(run(options)).rejects.toThrow(
      /clauses\.csv would be replaced, but bert-dca did not write it/,
    );
  });

  it('refuses a language that the encoder cannot read', async () => {
    const chinese = writeRows(join(folder, 'zh.jsonl'), [
      { text: '原材料价格上涨。客户需求疲软。诉讼风险增加。' },
    ]);
    await expect(run({ files: [chinese], encoder, k: 1 })).rejects.toThrow(
      /cannot read 100%.*bert-base-chinese/,
    );
  });

  it('does not guess between two columns that both fit the documents', async () => {
    const numbered = rows
      .slice(0, 30)
      .map((row, at) => ({ ...row, id: at, key: `k${at}`, document: 29 - at }));
    const table = writeRows(join(folder, 'numbered.jsonl'), numbered);
    const options = { apply: out, files: [table], lexicon, outcomes: table, formula: 'y ~ 1', draws: 0 };
    await expect(run(options)).rejects.toThrow(
      /"0" is at line 30 by the column "document", but at line 1 by "id"/,
    );
    const chosen = await run({ ...options, columns: { document: 'id' } });
    const unnamed = numbered.map(({ key, y }) => ({ key, y }));
    const byKey = await run({ ...options, outcomes: unnamed, columns: { id: 'key' } });
    expect(byKey.effects).toEqual(chosen.effects);
    expect((await run({ ...options, columns: { document: 'document' } })).effects).toEqual(chosen.effects);
  });

  it.each<[ContextsOptions, RegExp]>([
    [{ k: 100 }, /24 different clauses after masking, too few for 100 contexts/],
    [{ k: 0 }, /--k 0: give a whole number from 1/],
    [{ k: 4, maxK: 9 }, /--max-k has no bearing with --k/],
    [{ out }, /not empty/],
    [{ outcomes: [{ y: 1 }], formula: 'y ~ 1' }, /no document column among "y". Add one/],
    [{ outcomes }, /needs both --outcomes/],
    [{ outcomes, formula: 'y ~ sise' }, /no column "sise"/],
    [{ outcomes, formula: 'c(y, size) ~ 1' }, /give one outcome/],
    [{ outcomes: [outcomes[0]!, outcomes[0]!], formula: 'y ~ 1' }, /row 2: "d239" is also at row 1/],
    [{ outcomes: outcomes.slice(0, 30), formula: 'y ~ 1' }, /no row is of any document.*"d239".*"d0"/],
  ])('refuses bad input %#', async (options, message) => {
    await expect(run({ files: few, encoder, ...options })).rejects.toThrow(message);
  });

  it('joins files to their outcomes by name', async () => {
    const filings = scratchFolder();
    writeFiles(
      filings,
      Object.fromEntries(rows.slice(0, 25).map(({ document, text }) => [`${document}.txt`, text])),
    );
    writeFiles(filings, { 'empty.txt': '' });
    const result = await run({
      apply: out,
      files: [filings],
      lexicon,
      outcomes,
      formula: 'y ~ 1',
      draws: 1,
    });
    expect([result.effects!.documentLevel.observations, Object.values(result.dropped)]).toEqual([25, [1]]);
    expect((await studyContexts({ reuse: dirname(result.report!) })).dropped).toEqual(result.dropped);
  });

  it('prints the tables from the command line', async () => {
    const file = writeRows(join(folder, 'outcomes.jsonl'), outcomes);
    const flags = ['--outcomes', file, '--formula', 'y ~ size | firm', '--cluster', 'firm', '--draws', '1'];
    const { code, stdout } = await cli(['study', 'contexts', '--reuse', out, ...flags]);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(new RegExp(`${raising.replace('_', ', context ')} +\\d+\\.\\d+\\*\\*\\*`, 'i')),
    ]);
    expectFailure(await cli(['study', 'contexts']), 2, /Give either documents/);
  });
});
