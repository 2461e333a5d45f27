import type { Command } from 'commander';
import type { RuntimeOptions } from '../backend/runtime.js';
import type { Diagnosis } from '../checks/doctor/doctor.js';
import { CHECK_FAILED } from './exit.js';
import { jsonOption, withRuntimeFlags } from './options.js';
import { showEvent } from './progress.js';

function formatDiagnosis({ versions, cpu, gpu, runtime, checks, verdict }: Diagnosis): string {
  const machine = [
    `bert-dca ${versions.bertDca}, Node ${versions.node}, TF.js ${versions.tfjs}`,
    `CPU: ${cpu}`,
    `GPU: ${'missing' in gpu ? `${gpu.present ? 'not usable' : 'none'}. ${gpu.missing}` : `${gpu.name}, compute capability ${gpu.computeCapability}, driver ${gpu.driver}`}`,
    ...(runtime
      ? [`Checked: ${runtime.backend} on ${runtime.device} in ${runtime.precision} (${runtime.detail})`]
      : []),
  ];
  const results = checks.map(
    ({ name, passed, detail }) => `${passed ? 'ok    ' : 'FAILED'} ${name}: ${detail}`,
  );
  return [machine.join('\n'), results.join('\n'), verdict].join('\n\n');
}

export function addDoctorCommand(program: Command): void {
  withRuntimeFlags(program.command('doctor').description('check that this machine trains correctly'))
    .addOption(jsonOption())
    .action(async ({ json, ...flags }: RuntimeOptions & { json?: boolean }) => {
      const { doctor } = await import('../checks/doctor/doctor.js');
      const diagnosis = await doctor({ ...flags, onEvent: showEvent });
      console.log(json ? JSON.stringify(diagnosis) : formatDiagnosis(diagnosis));
      if (!diagnosis.passed) process.exitCode = CHECK_FAILED;
    });
}
