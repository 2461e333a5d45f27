import { notify } from '../../events.js';
import { withModel } from '../../infer/options.js';
import { clearOwn } from '../../io/own-files.js';
import { RUN_FILES } from '../../run/folder.js';
import { type LoopState, readState } from '../checkpoint.js';
import { initialState } from '../loop.js';
import { type Pass, runPass } from '../pass.js';
import { firstSource } from '../prepare/prepare.js';
import { lossSettingsFor } from '../prepare/training-data.js';
import type { RankRole } from '../role.js';
import {
  labelRows,
  type ModelLabels,
  readModelLabels,
  type StudentRows,
  studentTargets,
  writeModelLabels,
} from './model-labels.js';

/** By the teacher or, without one, the first pass that lies in the run's folder. Nothing if the signal stops it. */
async function askModel(
  { prepared: { run, config }, signal }: Pass,
  rows: StudentRows,
  { onEvent }: RankRole,
): Promise<ModelLabels | undefined> {
  const { model } = config.teacher;
  const { backend, device, precision } = config.runtime;
  try {
    const modelLabels = await withModel(model ?? run.folder, { backend, device, precision }, ({ parts }) =>
      labelRows(parts, rows, run.record.labels, config.teacher, { signal, onEvent }),
    );
    if (!model) modelLabels.summary.firstPassMacroF1 = readState(run.folder, 'best')?.validation?.macroF1;
    return modelLabels;
  } catch (error) {
    if (error !== signal?.reason) throw error;
    return undefined;
  }
}

/** The labels go first and the last checkpoint last, so that a run can resume wherever this is cut short. */
function replaceFirstPass(folder: string, modelLabels: ModelLabels): void {
  writeModelLabels(folder, modelLabels);
  clearOwn(folder, [RUN_FILES.best, RUN_FILES.validation, RUN_FILES.metrics, RUN_FILES.last]);
}

/**
 * Trains on a model's labels beside the user's. That model is the teacher or else a first pass, an ordinary run on the
 * labelled rows, which the second then replaces in the folder. Its labels are stored, so they are worked out only once.
 */
export async function runTaught(pass: Pass, role: RankRole): Promise<LoopState> {
  const { prepared, data, state } = pass;
  const { run, config } = prepared;
  const hasFirstPass = run.record.teacher === undefined;
  const rows = { labelled: data.trainingRows, pool: data.pool };

  let modelLabels = await role.once(() =>
    Promise.resolve(pass.isOpen ? readModelLabels(run.folder) : undefined),
  );
  if (!modelLabels && hasFirstPass && !state.ended) {
    notify(role.onEvent, 'First pass, on the labelled rows alone');
    await runPass(pass, role);
    if (!state.ended) return state;
  }
  modelLabels ??= await role.once(() => askModel(pass, rows, role));
  if (!modelLabels) return { ...state, ended: undefined };

  const { summary } = modelLabels;
  const labeller = hasFirstPass ? 'the first pass' : 'the teacher';
  if (summary.rows > 0)
    notify(
      role.onEvent,
      `Also training on ${summary.kept} of the ${summary.rows} rows that ${labeller} labelled`,
    );
  const training = studentTargets(rows, modelLabels, run.record.labels);
  const lossSettings = lossSettingsFor(config, run.record.labels, training);
  const student = { ...pass, data: { ...data, training, lossSettings } };
  if (state.modelLabelled) return runPass(student, role);
  // A resumed first pass would hand on its own weights, and with them its errors.
  const source = pass.isOpen ? await firstSource(run, config, role) : prepared.source;
  return runPass(
    {
      ...student,
      prepared: { ...prepared, source },
      state: { ...initialState(), modelLabelled: summary },
      isOpen: pass.isOpen || hasFirstPass,
      onOpen: () => replaceFirstPass(run.folder, modelLabels),
    },
    role,
  );
}
