import type { Command } from 'commander';
import type { ExportOptions, ExportResult } from '../export/export.js';
import { formatChanges, macroF1Changes } from './compare.js';
import {
  backendOption,
  checkpointOption,
  choice,
  collect,
  type CommonFlags,
  maxDropOption,
  scoringOptions,
  share,
  withCommonFlags,
} from './options.js';
import { showEvent } from './progress.js';
import { beforeStopping } from './stop.js';

type ExportFlags = CommonFlags &
  Pick<
    ExportOptions,
    | 'out'
    | 'quantize'
    | 'data'
    | 'minF1'
    | 'baseline'
    | 'maxDrop'
    | 'validation'
    | 'overwrite'
    | 'backend'
    | 'checkpoint'
  >;

function formatResult({
  bundle,
  precision,
  largestDifference,
  metrics: { int8, data, baseline },
}: ExportResult): string {
  const lines = [
    `The fp32 graph matches the run to ${largestDifference.toExponential(0)}`,
    int8 &&
      `Macro-F1 on ${int8.count} validation rows: ${int8.fp32MacroF1.toFixed(4)} in fp32, ${int8.macroF1.toFixed(4)} in int8`,
    data &&
      `Macro-F1 on ${data.count} rows of ${data.name}: ${data.macroF1.toFixed(4)} (95% interval ${data.interval!.low.toFixed(4)} to ${data.interval!.high.toFixed(4)})`,
    baseline && formatChanges(macroF1Changes(baseline)),
    `The ${precision} bundle is in ${bundle}`,
  ];
  return lines.filter(Boolean).join('\n');
}

export function addExportCommand(program: Command): void {
  const command = program
    .command('export')
    .description('write a run as a checked ONNX bundle')
    .argument('<run>', 'a run folder')
    .requiredOption('--out <dir>', "the bundle's folder")
    .addOption(choice('--quantize <type>', 'accepted if validation macro-F1 falls by under 0.01', ['int8']))
    .option('--data <file>', 'labelled rows to score the exported graph on; repeatable', collect)
    .option('--min-f1 <number>', 'write the bundle only if macro-F1 on --data reaches this', share)
    .option(
      '--baseline <model>',
      'the model in use, to compare with on --data: a run, a bundle or hf:NAME@REVISION',
    )
    .addOption(maxDropOption('with --baseline, write no bundle', '; 0.01 by default'))
    .option('--validation <file>', "labelled rows that judge int8; by default the run's own")
    .option('--overwrite', 'replace the bundle in --out')
    .addOption(checkpointOption())
    .addOption(backendOption());
  withCommonFlags(command).action(async (run: string, flags: ExportFlags) => {
    const { exportModel } = await import('../export/export.js');
    const { out, quantize, data, minF1, baseline, maxDrop, validation, overwrite } = flags;
    const stop = new AbortController();
    beforeStopping(() => stop.abort());
    const result = await exportModel({
      ...(await scoringOptions('export', flags)),
      ...{ run, out, quantize, data, minF1, baseline, maxDrop, validation, overwrite },
      signal: stop.signal,
      onEvent: showEvent,
    });
    console.log(flags.json ? JSON.stringify(result) : formatResult(result));
  });
}
