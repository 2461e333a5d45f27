import { spawn } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../src/io/files.js';

export interface Stage {
  name: string;
  /** The name of its log, where stages share one. */
  log?: string;
  /** The time limit. */
  seconds: number;
  command: string[];
  /** Variables to add to this process's own. */
  env?: NodeJS.ProcessEnv;
}

interface StageResult {
  name: string;
  outcome: 'passed' | 'failed' | 'timed out' | 'interrupted' | 'not run';
  seconds: number;
  exitCode?: number | null;
  /** Standard output: its value if it is JSON, else its lines. */
  output?: unknown;
}

export interface Session {
  /** The stages' working folder. */
  root: string;
  out: string;
  totalSeconds: number;
  /** Facts to put in the summary. */
  about?: object;
  /** Stops the current stage and skips the rest. */
  signal?: AbortSignal;
  /** Shown everything that goes to the logs. */
  echo?: (text: string) => void;
}

function parseOutput(stdout: string): unknown {
  try {
    return JSON.parse(stdout);
  } catch {
    return stdout.split('\n').filter(Boolean);
  }
}

async function runStage(
  { name, log: logName = name, seconds, command, env }: Stage,
  { root, out, signal, echo }: Session,
): Promise<StageResult> {
  function log(text: string): void {
    appendFileSync(join(out, `${logName}.log`), text);
    echo?.(text);
  }
  log(`== ${name}, at most ${seconds.toFixed(0)} s: ${command.join(' ')}\n`);
  const started = performance.now();
  // A process group of its own, so that stopping it also stops the children that hold the GPU.
  const child = spawn(command[0]!, command.slice(1), {
    cwd: root,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  let stdout = '';
  child.stdout
    .setEncoding('utf8')
    .on('data', log)
    .on('data', (text: string) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', log);
  child.on('error', (error) => log(`${error.message}\n`));

  function killGroup(): void {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // All of it has ended already.
    }
  }
  child.once('exit', killGroup);

  const ending = await new Promise<Pick<StageResult, 'outcome' | 'exitCode'>>((settle) => {
    // Stopping does not wait for the end: a process stuck in the GPU's driver can outlive SIGKILL.
    const stop = (outcome: StageResult['outcome']) => (): void => {
      killGroup();
      child.stdout.destroy();
      child.stderr.destroy();
      child.unref();
      finish({ outcome });
    };
    const interrupt = stop('interrupted');
    const timer = setTimeout(stop('timed out'), seconds * 1000);
    const finish: typeof settle = (result) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', interrupt);
      settle(result);
    };
    signal?.addEventListener('abort', interrupt);
    child.once('close', (exitCode) => finish({ outcome: exitCode === 0 ? 'passed' : 'failed', exitCode }));
  });
  log(`== ${name}: ${ending.outcome}${child.signalCode ? ` (${child.signalCode})` : ''}\n\n`);
  const elapsed = Math.round((performance.now() - started) / 100) / 10;
  return { name, ...ending, seconds: elapsed, output: parseOutput(stdout) };
}

/** Runs every stage whatever became of the earlier ones, and rewrites summary.json after each. */
export async function runStages(stages: Stage[], session: Session): Promise<StageResult[]> {
  const { out, totalSeconds, about, signal } = session;
  const deadline = performance.now() + totalSeconds * 1000;
  const results = stages.map(({ name }): StageResult => ({ name, outcome: 'not run', seconds: 0 }));
  const save = (): void =>
    writeAtomically(join(out, 'summary.json'), `${JSON.stringify({ ...about, stages: results }, null, 2)}\n`);

  // An earlier run's log must not pass for this one's.
  for (const { name, log = name } of stages) writeFileSync(join(out, `${log}.log`), '');
  save();
  for (const [index, stage] of stages.entries()) {
    const left = (deadline - performance.now()) / 1000;
    if (left < 1 || signal?.aborted) break;
    results[index] = await runStage({ ...stage, seconds: Math.min(stage.seconds, left) }, session);
    save();
  }
  return results;
}
