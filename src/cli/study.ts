import type { Command } from 'commander';
import { addBacktestStudy } from './study/backtest.js';
import { addContextsStudy } from './study/contexts.js';
import { addCrashStudy } from './study/crash.js';
import { addDynamicsStudy } from './study/dynamics.js';
import { addIndexStudy } from './study/index.js';
import { addPaperStudy } from './study/paper.js';
import { addRegressStudy } from './study/regress.js';
import { addToneStudy } from './study/tone.js';

export function addStudyCommand(program: Command): void {
  const study = program.command('study').description('take sentiment to prices, regressions and filings');
  addIndexStudy(study);
  addCrashStudy(study);
  addRegressStudy(study);
  addBacktestStudy(study);
  addPaperStudy(study);
  addToneStudy(study);
  addContextsStudy(study);
  addDynamicsStudy(study);
}
