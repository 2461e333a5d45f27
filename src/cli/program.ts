import { Command } from 'commander';
import { VERSION } from '../base/version.js';
import { addAblateCommand } from './ablate.js';
import { addCompareCommand } from './compare.js';
import { addDataCommand } from './data.js';
import { addDoctorCommand } from './doctor.js';
import { addEvaluateCommand } from './evaluate.js';
import { addExplainCommand } from './explain.js';
import { addExportCommand } from './export.js';
import { addLexiconCommand } from './lexicon.js';
import { addPredictCommand } from './predict.js';
import { addPublishCommand } from './publish.js';
import { refuseRepeats } from './repeats.js';
import { addServeCommand } from './serve.js';
import { addSetupCommand } from './setup.js';
import { addStudyCommand } from './study.js';
import { addTrainCommand } from './train.js';
import { addVerifyCommand } from './verify.js';

// Each command imports the library only when it runs, so that --help and usage errors are instant.
export const program = new Command('bert-dca')
  .description('Train BERT-DCA, a model of entity-level financial sentiment, and score texts with it.')
  .version(VERSION)
  .exitOverride();
addTrainCommand(program);
addEvaluateCommand(program);
addCompareCommand(program);
addPredictCommand(program);
addExplainCommand(program);
addAblateCommand(program);
addExportCommand(program);
addVerifyCommand(program);
addPublishCommand(program);
addServeCommand(program);
addDataCommand(program);
addLexiconCommand(program);
addStudyCommand(program);
addSetupCommand(program);
addDoctorCommand(program);
refuseRepeats(program);
