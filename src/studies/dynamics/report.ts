import { join } from 'node:path';
import type { Observed } from '../../events.js';
import type { Block, Report } from '../../report/write.js';
import { droppedSection } from '../dropped.js';
import { writeRows, writeStudyReport } from '../output.js';
import { countsFigure, pairFigure, profileFigure, simulationFigure, traceFigure } from './figures.js';
import type { ModelFit } from './fit.js';
import { MODELS } from './models.js';
import type { DynamicsResult } from './results.js';
import { fitsOf, forecastTable, likelihoodTable, parameterTable, searchTable } from './tables.js';

function modelBlocks(dynamics: DynamicsResult, fit: ModelFit): Block[] {
  return [
    parameterTable(fit),
    simulationFigure(dynamics, fit),
    ...fit.profiles.map((profile) => profileFigure(fit, profile)),
    ...(fit.searches.length > 0 ? [traceFigure(fit), pairFigure(fit), searchTable(fit)] : []),
  ];
}

function dynamicsReport(dynamics: DynamicsResult): Report {
  const { firm, series, cautions, ahead, dropped } = dynamics;
  return {
    title: `Dynamics of tone${firm === undefined ? '' : `: ${firm}`}`,
    subtitle: `${series[0]!.period} to ${series.at(-1)!.period}`,
    sections: [
      { heading: 'Counts', blocks: [countsFigure(dynamics)] },
      { heading: 'Likelihoods', blocks: [likelihoodTable(dynamics), ...cautions] },
      ...fitsOf(dynamics).map((fit) => ({
        heading: MODELS[fit.model].title,
        blocks: modelBlocks(dynamics, fit),
      })),
      { heading: 'Forecast', blocks: ahead.length > 0 ? [forecastTable(dynamics)] : [] },
      droppedSection(dropped),
    ],
  };
}

export function writeDynamics(folder: string, dynamics: DynamicsResult, observed: Observed): Promise<string> {
  const figures = Object.entries(MODELS).flatMap(([model, { parameters }]) =>
    ['simulations', 'traces', 'pairs', ...Object.keys(parameters).map((name) => `profile-${name}`)].map(
      (name) => `${model}-${name}`,
    ),
  );
  const tables = Object.keys(MODELS).flatMap((model) => [`${model}-parameters`, `${model}-searches`]);
  writeRows(join(folder, 'series.csv'), dynamics.series);
  return writeStudyReport(
    folder,
    dynamicsReport(dynamics),
    { figures, tables: [...tables, 'forecast'] },
    observed,
  );
}
