import type { Arm, DoneCell, Sweep, SweepRow } from '../../src/ablate/sweep-folder.js';
import { scoredRows } from '../../src/ablate/winner.js';
import { seededRandom } from '../../src/base/random.js';
import { findMentions } from '../../src/data/text/spans.js';
import { computeMetrics } from '../../src/evaluate/metrics.js';

const labels = ['negative', 'neutral', 'positive'];

export const cellMetrics = (sweep: Sweep, cell: DoneCell, part: 'validation' | 'test') =>
  computeMetrics(sweep.labels, scoredRows(sweep, [cell], part));

/** Every fourth text has no dictionary word, every fifth a negation, and every sixth two entities that conflict. */
function rowsOf(part: string, texts: number): SweepRow[] {
  return Array.from({ length: texts }, (_, index) => {
    const verb = index % 4 === 0 ? 'meets' : ['slumps', 'is flat', 'gains'][index % 3];
    const names = [index % 2 ? 'Acme' : `Firm ${part}`, ...(index % 6 === 0 ? ['Bolt'] : [])];
    const text = `${names.join(' or ')} ${verb} <u>&${index % 5 === 0 ? ', not ' : ' '}${part}${index}`;
    return names.map((entity, place) => ({
      text,
      entity,
      spans: findMentions(text, entity).spans,
      label: labels[(index + place) % 3]!,
      hasDictionaryWord: index % 4 !== 0,
      dictionaryShare: index % 4 === 0 ? 0 : 0.125,
    }));
  }).flat();
}

function armOf(name: string, names: string[]): Arm {
  const [variant, lambda] = [name.split(' ')[0]!, Number(name.split('=')[1] ?? 0)];
  const control = (other: string) => (other !== name && names.includes(other) ? other : undefined);
  return {
    ...{ id: name, name, variant, lambda, grid: {}, overrides: {}, placebo: variant === 'placebo' },
    config: { variant: variant === 'placebo' ? 'full' : variant, lambda } as never,
    lossControl: control(`${variant} λ=0`),
    dictionaryControl: variant === 'full' ? control('no-dictionary λ=0') : undefined,
  };
}

/** Arms by name, each with its accuracy on all parts, or on validation and then test. */
export function simulatedSweep(
  folder: string,
  accuracies: Record<string, number | [number, number]>,
  { seeds = 3, texts = 600, folds: foldCount = 1, noise = 0.02 } = {},
): Sweep {
  const arms = Object.keys(accuracies).map((name) => armOf(name, Object.keys(accuracies)));
  const test = rowsOf('test', texts);
  const folds = Array.from({ length: foldCount }, (_, fold) => ({
    train: rowsOf('train', 40),
    validation: rowsOf(`fold${fold}-`, 300),
    test,
  }));
  const cellOf = ({ id, lambda, variant }: Arm, seed: number, fold: number): DoneCell => {
    const random = seededRandom(id, seed, fold);
    const scores = (rows: SweepRow[], accuracy: number) => {
      const difficulty = seededRandom('difficulty');
      return {
        probabilities: rows.map(({ label }) => {
          const [luck, sureness] = [difficulty(), 0.5 + 0.5 * random()];
          const guess = (labels.indexOf(label) + Number((random() < noise ? random() : luck) > accuracy)) % 3;
          return labels.map((_, other) => (other === guess ? sureness : (1 - sureness) / 2));
        }),
        attentionMass:
          variant === 'plain'
            ? null
            : rows.map(
                (row) =>
                  Number(row.hasDictionaryWord) *
                  (0.2 + (variant === 'placebo' ? -0.1 : 0.7) * (lambda / (1 + lambda))),
              ),
      };
    };
    const [onValidation, onTest = onValidation] = [accuracies[id]!].flat();
    const curve = [1, 2, 3].flatMap((epoch): DoneCell['curve'] => [
      {
        type: 'train',
        step: 10 * epoch,
        epoch,
        loss: 1 / epoch,
        crossEntropy: 0.9 / epoch,
        dictionaryLoss: 0.1 / epoch,
        gradientNorm: 1,
        learningRate: 1e-3,
      },
      {
        type: 'validation',
        step: 10 * epoch,
        epoch,
        accuracy: 0.9 - 0.2 / epoch,
        macroF1: 0.88 - 0.2 / epoch,
        crossEntropy: 1 / epoch,
        best: true,
      },
    ]);
    return {
      ...{ arm: id, seed, fold, status: 'done', seconds: 12, curve, steps: 30, bestStep: 30, temperature: 1 },
      runtime: {} as never,
      validation: scores(folds[fold]!.validation, onValidation!),
      test: scores(test, onTest!),
    };
  };
  const seedList = [...Array(seeds).keys()];
  return {
    ...({
      data: { train: { name: 'news.csv' } },
      encoder: { name: '/private/tiny' },
      lexicons: [{ name: 'builtin' }],
    } as Sweep),
    ...{ folder, labels, arms, folds, seeds: seedList },
    lexicon: { positive: ['gains'], negative: ['slumps'], neutral: ['flat'] },
    cells: seedList.flatMap((seed) => folds.flatMap((_, fold) => arms.map((arm) => cellOf(arm, seed, fold)))),
  };
}
