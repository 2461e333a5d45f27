// Packs everything that an offline GPU host with no Node needs to check and time this checkout: `npm run pack:gpu`.
import { cpSync, existsSync, mkdirSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { crtFolder, fetchCrtHeaders } from '../src/backend/torch/setup/fetch.js';
import { packageFile } from '../src/base/paths.js';
import { runCommand } from '../src/cli/exit.js';
import { SetupError } from '../src/errors.js';
import type { ProgressEvent } from '../src/events.js';
import { runProgram, tryProgram } from '../src/io/subprocess.js';
import { resolveEncoder } from '../src/models/hub/hub.js';
import { copyDependencies } from './gpu-archive/dependencies.js';
import { CACHE, DEVICE_TESTS, ENCODER, ENCODER_FILES, REVISION } from './gpu-archive/layout.js';

const NAME = 'bert-dca-gpu';
const ARCHIVE = packageFile(`.cache/${NAME}.tar.xz`);
const MAX_BYTES = 55e6;
const SOURCES = [
  ...['assets', 'bench', 'configs', 'scripts/gpu-archive', 'src', 'test'],
  ...['LICENSE', 'package.json', 'tsconfig.json', 'vitest.config.ts'],
];

function onEvent(event: ProgressEvent): void {
  if (event.type === 'notice') console.error(event.message);
}

function requirePackable(): void {
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    throw new SetupError("The archive takes this machine's Node and addons, so pack it on Linux x64.");
  }
  const shared = ([name, value]: [string, unknown]): boolean =>
    name.startsWith('node_shared') && value === true;
  if (Object.entries(process.config.variables).some(shared)) {
    throw new SetupError(
      `${process.execPath} needs libraries that the host may lack. Use an official build of Node.`,
    );
  }
  // Vitest would pass over a missing file in silence.
  const absent = DEVICE_TESTS.find((file) => !existsSync(packageFile(file)));
  if (absent) throw new SetupError(`The device test ${absent} does not exist.`);
}

function copyNode(root: string): void {
  cpSync(process.execPath, join(root, 'node/node'));
  const licence = ['../LICENSE', '../share/doc/nodejs/LICENSE']
    .map((path) => join(dirname(process.execPath), path))
    .find((path) => existsSync(path));
  if (licence) cpSync(licence, join(root, 'node/LICENSE'));
}

async function copyProject(root: string): Promise<void> {
  for (const path of SOURCES) {
    cpSync(packageFile(path), join(root, path), {
      recursive: true,
      filter: (file) => basename(file) !== '__pycache__',
    });
  }
  renameSync(join(root, 'scripts/gpu-archive/run.sh'), join(root, 'run.sh'));
  const tsc = [process.execPath, packageFile('node_modules/typescript/bin/tsc')];
  await runProgram(
    [...tsc, '--project', packageFile(''), '--outDir', join(root, 'dist')],
    'The project does not build.',
  );
  const revision = await tryProgram(['git', '-C', packageFile(''), 'describe', '--always', '--dirty']);
  writeFileSync(join(root, REVISION), revision.stdout || 'unknown');
}

async function copyDownloads(root: string): Promise<void> {
  const { folder } = await resolveEncoder('google-bert/bert-base-uncased', { onEvent });
  for (const file of ENCODER_FILES)
    cpSync(join(folder, file), join(root, ENCODER, file), { dereference: true });
  await fetchCrtHeaders({ onEvent });
  cpSync(crtFolder(), join(root, CACHE, basename(crtFolder())), { recursive: true });
}

await runCommand(async () => {
  requirePackable();
  mkdirSync(dirname(ARCHIVE), { recursive: true });
  const scratch = await mkdtemp(`${ARCHIVE}.partial-`);
  try {
    const root = join(scratch, NAME);
    await copyProject(root);
    await copyDownloads(root);
    await copyDependencies(root);
    copyNode(root);

    console.error('Compressing, which takes a minute or two.');
    const draft = join(scratch, basename(ARCHIVE));
    await runProgram(
      ['tar', '--create', '--xz', '--owner=0', '--group=0', '--file', draft, '--directory', scratch, NAME],
      'Packing needs GNU tar and xz.',
      // Most of the bytes are machine code, which the x86 filter shrinks further.
      { env: { XZ_OPT: '--x86 --lzma2=preset=6' } },
    );
    const { size } = statSync(draft);
    const megabytes = `${(size / 1e6).toFixed(1)} MB`;
    if (size >= MAX_BYTES)
      throw new SetupError(`The archive is ${megabytes}, and must be under ${MAX_BYTES / 1e6}.`);
    renameSync(draft, ARCHIVE);
    console.log(`${ARCHIVE} (${megabytes})`);
  } finally {
    await rm(scratch, { recursive: true });
  }
});
