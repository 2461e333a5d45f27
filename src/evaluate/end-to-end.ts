// FinEntity's published task: a mention counts only if the model finds its very span and gives it the right label.
import { hash } from 'node:crypto';
import type { Dataset, Example } from '../data/rows/example.js';
import { likeliest } from '../infer/engines/engine.js';
import { findAndScore, toBeFound } from '../infer/find/find.js';
import { requireTagger } from '../infer/find/mentions.js';
import { eachApart } from '../infer/find/naming.js';
import type { Model } from '../infer/model.js';

export interface EndToEndScores {
  /** Micro-F1 over mentions, of which the span and the label must both be right. */
  endToEndF1: number;
  /** The precision and recall behind it, the F1 of the spans alone, and the numbers of mentions. */
  endToEnd: { precision: number; recall: number; spanF1: number; found: number; marked: number };
}

/** The label of each mention, by its text's hash and its span. So a text's rows may lie anywhere, and come twice. */
class Mentions extends Map<string, string> {
  add({ text, spans }: Example, label: string, hashes: Map<string, string>): void {
    for (const { start, end } of spans)
      if (end > start) this.set(`${hashes.get(text)} ${start} ${end}`, label);
  }
}

/** Compares the mentions that a model finds with those that labelled rows mark. */
export class EndToEnd {
  private readonly marked = new Mentions();
  private readonly found = new Mentions();
  private readonly searched = new Set<string>();

  constructor(
    private readonly model: Model,
    private readonly signal?: AbortSignal,
  ) {
    requireTagger(model.parts);
  }

  async add(chunk: Dataset, rows: Dataset['examples']): Promise<void> {
    const { model, signal } = this;
    const hashes = new Map<string, string>();
    const examples: Dataset['examples'] = [];
    for (const row of rows) {
      // A label of the whole text says nothing of its mentions.
      if (row.entity === undefined) continue;
      if (!hashes.has(row.text)) hashes.set(row.text, hash('sha1', row.text, 'base64'));
      this.marked.add(row, row.label!, hashes);
      if (this.searched.has(hashes.get(row.text)!)) continue;
      this.searched.add(hashes.get(row.text)!);
      examples.push({ ...row, ...toBeFound(row.text) });
    }
    const { targets, scores } = await findAndScore(
      model.parts,
      { ...chunk, examples, unusable: [] },
      eachApart,
      { signal },
    );
    targets.forEach(({ example }, at) =>
      this.found.add(example, model.labels[likeliest(scores[at]!.probabilities)]!, hashes),
    );
  }

  scores(): EndToEndScores {
    let [spans, right] = [0, 0];
    for (const [mention, label] of this.found) {
      spans += Number(this.marked.has(mention));
      right += Number(this.marked.get(mention) === label);
    }
    const [found, marked] = [this.found.size, this.marked.size];
    const f1 = (count: number): number => (2 * count) / (found + marked || 1);
    const [precision, recall] = [right / (found || 1), right / (marked || 1)];
    return { endToEndF1: f1(right), endToEnd: { precision, recall, spanF1: f1(spans), found, marked } };
  }
}
