import type { Shard } from '../cluster/shards.js';
import type { Data } from '../run/reading.js';
import type { TrainOptions } from '../train/options.js';
import type { SweepDesign } from './plan/arms.js';

export interface AblateOptions
  extends
    Omit<TrainOptions, 'unlabelled' | 'teacher' | 'out' | 'resume' | 'overwrite' | 'signal'>,
    SweepDesign {
  /** The sweep's folder. A sweep that is there already is resumed or extended. */
  out: string;
  /** One path or several. Each cell labels these rows in a first pass, and trains on them too, as `train` does. */
  unlabelled?: string | readonly string[];
  /** Replace the sweep in `out`. */
  overwrite?: boolean;
  /** How many, counting up from `train.seed`; 5 by default. */
  seeds?: number;
  /** By default, a fifth of `data` is held out, as `splitData` does. Of several files, the first gives the answers. */
  test?: Data | readonly string[];
  /** Rotate the validation texts through this many parts of all that is not test data. */
  folds?: number;
  /** Report validation results only. Test rows are still scored, for a later call to report. */
  hideTest?: boolean;
  /** Whether to fit the classical baselines too. True by default. */
  baselines?: boolean;
  /** Run one worker's share of the cells. The last worker to end chooses the winner and writes the report. */
  shard?: Shard;
  /** Aborting saves the cell in training, and `ablate` returns with the status `interrupted`. */
  signal?: AbortSignal;
}
