import type { Coverage } from '../language/coverage.js';
import type { Item } from './items.js';

/** A label of +1, 0 or −1 and a graded score between them; null for a text that a model cannot read. */
export type Verdict = [label: number, graded: number] | null;

export interface Scorer {
  /** Changes when its verdicts could. */
  identity: string;
  coverage: Coverage;
  /** One verdict for each firm of each item, in their order. */
  score(items: Item[]): Verdict[] | Promise<Verdict[]>;
  release?(): void;
}
