import { SetupError } from '../../../errors.js';
import { runProgram } from '../../../io/subprocess.js';

function installHint(debianPackage: string, fedoraPackage: string): string {
  return `Install it with \`sudo apt install ${debianPackage}\` (Debian, Ubuntu) or \`sudo dnf install ${fedoraPackage}\` (Fedora, RHEL).`;
}

export function requireSupportedPlatform(): void {
  const { platform, arch } = process;
  if (platform !== 'linux' || !['x64', 'arm64'].includes(arch)) {
    throw new SetupError(
      `The torch backend needs Linux on x64 or arm64, and this is ${platform} on ${arch}. Use a Linux container, or WSL 2 on Windows.`,
    );
  }
}

/** Returns the command of a compiler that takes C++20. $CXX may hold several words, as in `ccache g++`. */
export async function requireCompiler(): Promise<string[]> {
  const compiler = (process.env.CXX?.trim() || 'c++').split(/\s+/);
  await runProgram(
    [...compiler, '-std=c++20', '-fsyntax-only', '-include', 'concepts', '-x', 'c++', '/dev/null'],
    `A C++20 compiler is needed, and \`${compiler.join(' ')}\` is missing or too old. ${installHint('g++', 'gcc-c++')} CXX names another compiler.`,
  );
  return compiler;
}

/** Returns pip's version. */
export async function requirePip(): Promise<string> {
  await runProgram(
    ['python3', '--version'],
    `python3 is needed to fetch PyTorch. ${installHint('python3 python3-pip', 'python3 python3-pip')}`,
  );
  const banner = await runProgram(
    ['python3', '-m', 'pip', '--version'],
    `pip is needed to fetch PyTorch. ${installHint('python3-pip', 'python3-pip')} In a virtual environment, run \`python3 -m ensurepip\`.`,
  );
  return /^pip (\S+)/m.exec(banner)?.[1] ?? '0';
}
