// The first stage: writes the encoders and compiles the bindings, so that no later stage's limit pays for them.
import { prepareTorch } from '../../src/backend/torch/setup/setup.js';
import { packageFile } from '../../src/base/paths.js';
import { runCommand } from '../../src/cli/exit.js';
import { SetupError } from '../../src/errors.js';
import { ENCODER } from './layout.js';
import { writeRandomEncoder } from './random-encoder.js';

const SMALL = { num_hidden_layers: 2, hidden_size: 128, num_attention_heads: 2, intermediate_size: 512 };
const [device, baseEncoder, smallEncoder] = process.argv.slice(2) as [string, string, string];

await runCommand(async () => {
  writeRandomEncoder(packageFile(ENCODER), smallEncoder, SMALL);
  writeRandomEncoder(packageFile(ENCODER), baseEncoder);
  const { version, folder, graphs } = await prepareTorch({
    cuda: device === 'cuda',
    onEvent: (event) => event.type === 'notice' && console.error(event.message),
  });
  console.log(JSON.stringify({ version, folder, graphs }));
  // The product would go on uncaptured, and its timings would then mislead.
  if (graphs && 'missing' in graphs) throw new SetupError(graphs.missing);
});
