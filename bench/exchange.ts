// What the gradient exchange costs in a step of BERT-base. It starts itself again as ranks under torchrun.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { Command, Option } from 'commander';
import { openBackend } from '../src/backend/open.js';
import {
  CAPTURE_MODES,
  type CaptureMode,
  DEVICES,
  type Device,
  describeRuntime,
} from '../src/backend/runtime.js';
import { Group } from '../src/backend/torch/distributed/group.js';
import { rendezvousOf } from '../src/backend/torch/distributed/rendezvous.js';
import { seededRandom } from '../src/base/random.js';
import { launchedRank } from '../src/cluster/ranks.js';
import { passagesOf } from '../src/data/batch/shape.js';
import type { Target } from '../src/data/batch/targets.js';
import { architectureSchema } from '../src/models/architecture.js';
import { Batches } from '../src/train/batches.js';
import { LOSS_TERMS } from '../src/losses/losses.js';
import { AllReduce } from '../src/train/distributed/all-reduce.js';
import { sampleTrainer, sampleTargets } from '../src/train/sample.js';
import { Stepper } from '../src/train/stepper.js';
import { median, pythonOption, WARMUP_STEPS } from './measure.js';

const BERT_BASE = architectureSchema.parse({
  encoder: {
    ...{
      vocabulary: 30522,
      positions: 512,
      tokenTypes: 2,
      width: 768,
      layers: 12,
      heads: 12,
      expandedWidth: 3072,
    },
    ...{ normEpsilon: 1e-12, hiddenDropout: 0.1, attentionDropout: 0.1 },
  },
  gruSize: 128,
  labelCount: 3,
});

const flags = new Command()
  .option('--ranks <count>', 'processes on this machine, or "gpu" for one on each GPU', '2')
  .option('--batch-size <entities>', 'over all ranks', Number, 32)
  .option('--steps <count>', 'timed steps', Number, 6)
  .addOption(new Option('--device <name>').choices(DEVICES).default('cpu'))
  .addOption(new Option('--capture <mode>').choices(CAPTURE_MODES).default('auto'))
  .addOption(pythonOption())
  .parse()
  .opts<{
    ranks: string;
    batchSize: number;
    steps: number;
    device: Device;
    capture: CaptureMode;
    python: string;
  }>();

/** About as long as FinEntity's texts, with two entities each, and with words as unevenly frequent as Zipf has it. */
function makeTargets(count: number): Target[] {
  const random = seededRandom('exchange');
  const targets = sampleTargets(Array.from({ length: count / 2 }, () => 20 + Math.floor(60 * random())));
  for (const passage of passagesOf(targets))
    passage.ids = passage.ids.map(() => Math.floor(BERT_BASE.encoder.vocabulary ** random()));
  return targets;
}

async function measure(): Promise<void> {
  const { device, capture, batchSize, steps } = flags;
  const rank = launchedRank();
  const backend = await openBackend({ backend: 'torch', device, capture });
  const group = await Group.join(rank, rendezvousOf(rank.count), device, {});
  const alone = sampleTrainer(backend, { runtime: { capture } }, BERT_BASE);
  const allReduce = new AllReduce(group, alone.weights, LOSS_TERMS.length);
  const stepper = new Stepper({ ...alone, ranks: group, allReduce }, {});
  const batches = new Batches(makeTargets(batchSize * (WARMUP_STEPS + steps)), batchSize, 0);
  stepper.capture(batches, WARMUP_STEPS + steps);

  /** From when all ranks are ready until the device has finished, so that no wait for a slower rank is counted. */
  function seconds(work: () => void): number {
    group.any(false);
    const start = performance.now();
    backend.tidy(work);
    allReduce.totals.losses.dataSync();
    return (performance.now() - start) / 1000;
  }

  // Terms of the types that a backward pass gives.
  const own = {
    gradients: alone.optimizer.trained.map(({ working }) => working),
    losses: allReduce.totals.losses,
  };
  const timings = Array.from({ length: WARMUP_STEPS + steps }, (_, step) => ({
    step: seconds(() => void stepper.step(batches.at(step), step, 1)),
    copy: seconds(() => void allReduce.offer(own)),
    sum: seconds(() => allReduce.sum(batches.at(step))),
    agreement: seconds(() => void group.any(false)),
    rows: new Set(passagesOf(batches.at(step)).flatMap(({ ids }) => ids)).size,
  })).slice(WARMUP_STEPS);

  const hash = createHash('sha256');
  for (const { master } of alone.weights.all) hash.update(master.dataSync());
  const agree = new Set(group.gather(hash.digest('hex'))).size === 1;
  group.leave();
  if (!agree) throw new Error("The ranks' weights have drifted apart.");
  if (rank.index > 0) return;

  const typical = (name: keyof (typeof timings)[number]): number =>
    median(timings.map((timing) => timing[name]));
  const { vocabulary, width } = BERT_BASE.encoder;
  const parameters = own.gradients.reduce((sum, { size }) => sum + size, 0);
  const allReduceSeconds = typical('copy') + typical('sum') + typical('agreement');
  const stepSeconds = typical('step') + typical('agreement');
  const result = {
    ...{
      runtime: describeRuntime(backend.runtime),
      ranks: rank.count,
      batchSize,
      gradientBytes: 4 * parameters,
    },
    exchangedBytes: 4 * (parameters - (vocabulary - typical('rows')) * width),
    ...{ copySeconds: typical('copy'), sumSeconds: typical('sum'), agreementSeconds: typical('agreement') },
    ...{ allReduceSeconds, stepSeconds, shareOfStep: allReduceSeconds / stepSeconds },
  };
  console.log(JSON.stringify(result, null, 2));
}

function launch(): void {
  const threads = Math.floor(availableParallelism() / Number(flags.ranks)) || 1;
  const { status } = spawnSync(
    flags.python,
    [
      ...[
        '-m',
        'torch.distributed.run',
        '--nproc-per-node',
        flags.ranks,
        '--master-addr',
        '127.0.0.1',
        '--no-python',
      ],
      ...[process.execPath, ...process.execArgv, ...process.argv.slice(1)],
    ],
    { stdio: 'inherit', env: { OMP_NUM_THREADS: String(threads), ...process.env } },
  );
  process.exitCode = status ?? 1;
}

if (process.env.RANK) await measure();
else launch();
