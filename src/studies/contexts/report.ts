import { basename } from 'node:path';
import { counted } from '../../base/counted.js';
import type { Observed } from '../../events.js';
import type { Table } from '../../report/tables.js';
import { type Block, type Report, writeReport } from '../../report/write.js';
import { describeDropped } from '../dropped.js';
import { gapFigure, mergingFigure } from './figures.js';
import { removeContextsReport } from './folder.js';
import type { ContextsResult } from './results.js';
import {
  assignmentTable,
  centralTable,
  contextsTable,
  effectsTable,
  lassoTable,
  mergingTable,
} from './tables.js';

export function describeChoice({ gap, contexts }: ContextsResult): string {
  if (!gap) return 'The number of contexts was given.';
  if (gap.k !== null) return `The gap statistic chose k = ${gap.k}.`;
  return (
    `No k from ${gap.curve[0]!.k} to ${gap.curve.at(-1)!.k - 2} meets the gap statistic's rule, so that of the ` +
    `largest gap, ${contexts.length}, was taken. Give more text or a larger --max-k, or set --k.`
  );
}

function contextsSections(study: ContextsResult): Report['sections'] {
  const { documents, clauses, contexts, gap, effects, encoder, sampled, sentiment, section, dropped } = study;
  const summary = [
    `${counted(clauses, 'clause')} of ${section === 'mda' ? 'the MD&A of ' : ''}${counted(documents, 'document')} ` +
      `in ${counted(contexts.length, 'context')}, fitted on ${sampled} clauses with ${encoder.revision ? encoder.name : basename(encoder.name)}.`,
    describeChoice(study),
    `Sentiment is by ${sentiment}.`,
    ...(Object.keys(dropped).length > 0 ? [describeDropped(dropped)] : []),
  ];
  const regressions = effects && [
    `${effects.documentLevel.formula}. ${describeDropped(effects.documentLevel.dropped)}`,
    effectsTable(effects),
    lassoTable(effects, contexts),
  ];
  const checks = effects && [
    ...(effects.assignment.random.length > 0 ? [assignmentTable(effects)] : []),
    mergingFigure(effects.merged),
    mergingTable(effects.merged),
  ];
  return [
    {
      heading: 'Contexts',
      blocks: [summary.join(' '), contextsTable(contexts), ...(gap ? [gapFigure(gap, contexts.length)] : [])],
    },
    { heading: 'Regressions', blocks: regressions ?? [] },
    { heading: 'Checks', blocks: checks ?? [] },
    { heading: 'Central clauses', blocks: [centralTable(contexts)] },
  ];
}

/** What a terminal shows. */
export function contextsText(study: ContextsResult): (string | Table)[] {
  const isText = (block: Block): block is string | Table => typeof block === 'string' || 'rows' in block;
  return contextsSections(study)
    .slice(0, -1)
    .flatMap(({ blocks }) => blocks.filter(isText));
}

export function writeContextsReport(
  folder: string,
  study: ContextsResult,
  options: Observed,
): Promise<string> {
  removeContextsReport(folder);
  return writeReport(folder, { title: 'Sentiment by context', sections: contextsSections(study) }, options);
}
