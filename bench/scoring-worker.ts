// Our side of the protocol of bench/peer/score.py: a JSON list of rows on each line in, and the seconds out.
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { packageFile } from '../src/base/paths.js';
import type * as Library from '../src/index.js';

// The built library, as users get it.
const { loadModel, predict } = (await import(
  pathToFileURL(packageFile('dist/index.js')).href
)) as typeof Library;
const model = await loadModel(process.argv[2]!, JSON.parse(process.argv[3]!) as Library.LoadOptions);

for await (const line of createInterface({ input: process.stdin })) {
  const data = JSON.parse(line) as Library.Row[];
  const started = performance.now();
  const predictions = await predict({ model, data });
  const seconds = (performance.now() - started) / 1000;
  // A row that is not scored would cost nothing.
  const failed = predictions.find(({ error }) => error);
  if (failed) throw new Error(failed.error);
  console.log(seconds);
}
model.dispose();
