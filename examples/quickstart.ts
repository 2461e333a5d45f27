// Trains a small model on the demo set, then prints its scores and a few predictions: `npm run quickstart`.
import { formatMetrics } from '../src/cli/format.js';
import { runCommand } from '../src/cli/exit.js';
import { requireEnded, trainInTerminal } from '../src/cli/train.js';
import { predict } from '../src/index.js';

const NEWS: [text: string, ...entities: string[]][] = [
  ['Acme gains as Zeta slumps', 'Acme', 'Zeta'],
  ['Norvik Steel shares jumped after it raised its full-year profit forecast.', 'Norvik Steel'],
  [
    'Analysts at Calder Bank downgraded Pemberly Foods after a costly product recall.',
    'Calder Bank',
    'Pemberly Foods',
  ],
  [
    'Altura Air posted record profits, while Brightwing warned of widening losses.',
    'Altura Air',
    'Brightwing',
  ],
];

await runCommand(async () => {
  const result = await trainInTerminal({ config: 'quickstart' });
  requireEnded(result);
  console.log(`\n${formatMetrics('Validation on the model-labelled demo set', result.validation!)}`);

  for (const [text, ...entities] of NEWS) {
    console.log(`\n${text}`);
    const predictions = await predict({
      model: result.run,
      data: entities.map((entity) => ({ text, entity })),
    });
    for (const { entity, prediction, score } of predictions) {
      console.log(`  ${String(entity)}: ${prediction} (score ${score!.toFixed(2)})`);
    }
  }
  console.log(`\nTry your own: npx bert-dca predict ${result.run} --text "Acme fell." --entity Acme`);
});
