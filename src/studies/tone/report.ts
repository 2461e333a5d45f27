import { existsSync, readdirSync } from 'node:fs';
import { join, parse } from 'node:path';
import { counted } from '../../base/counted.js';
import type { Observed } from '../../events.js';
import { amount, type Figure } from '../../report/figure.js';
import type { Block, Report } from '../../report/write.js';
import { droppedSection } from '../dropped.js';
import { writeStudyReport } from '../output.js';
import { isScored, type ToneResult } from './results.js';
import { correlationTable, documentsTable, returnsTable, topWordsTables, trendTable } from './tables.js';
import { shareAxis, trendFigures } from './trend-figures.js';

const MOST_POINTS = 2000;

function weightingFigure({ documents, correlations }: ToneResult, lead: string): Figure[] {
  if (correlations[lead] === null) return [];
  const scored = documents.filter(isScored);
  const stride = Math.ceil(scored.length / MOST_POINTS);
  const values = scored
    .filter((_, place) => place % stride === 0)
    .map(({ proportional, tfidf }) => ({ share: proportional[lead], tfidf: tfidf[lead] }));
  const spec: Figure['spec'] = {
    data: { values },
    mark: { type: 'circle', opacity: 0.5 },
    encoding: {
      x: shareAxis('Share of words'),
      y: amount('tfidf', 'TF-IDF tone'),
    },
  };
  const which = stride > 1 ? `one document in ${stride}` : 'each document';
  return [{ name: 'weightings', caption: `The ${lead} tone of ${which}, by both weightings.`, spec }];
}

function toneReport(tone: ToneResult): Report {
  const lead = tone.categories[0]!;
  const sections: [string, Block[]][] = [
    ['Documents', [documentsTable(tone)]],
    ['Trends', [...trendFigures(tone, lead), trendTable(tone, 'year'), trendTable(tone, 'sector')]],
    ['Top words', topWordsTables(tone)],
    ['Weightings', [...weightingFigure(tone, lead), correlationTable(tone)]],
    ['Returns', [returnsTable(tone)]],
    ['Left out', droppedSection({ ...tone.dropped, ...tone.incomplete }).blocks],
    ['Dictionaries', tone.credits],
  ];
  const isFilled = (block: Block): boolean =>
    typeof block === 'string' || 'spec' in block || block.rows.length > 0;
  return {
    title: 'Tone of documents',
    subtitle: `${tone.documents.filter(isScored).length} of ${counted(tone.documents.length, 'document')} scored`,
    sections: sections.map(([heading, blocks]) => ({ heading, blocks: blocks.filter(isFilled) })),
  };
}

export function writeToneReport(folder: string, tone: ToneResult, observed: Observed): Promise<string> {
  const earlier = existsSync(join(folder, 'tables')) ? readdirSync(join(folder, 'tables')) : [];
  // Another dictionary may have had other categories.
  const topWords = earlier.map((file) => parse(file).name).filter((name) => name.startsWith('top-words-'));
  const figures = ['by-year', 'by-sector', 'weightings'];
  return writeStudyReport(
    folder,
    toneReport(tone),
    { figures, tables: [...figures, 'returns', ...topWords] },
    observed,
  );
}
