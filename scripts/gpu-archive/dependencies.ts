import { cpSync, readFileSync, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { packageFile } from '../../src/base/paths.js';
import { runProgram } from '../../src/io/subprocess.js';

const TEST_TOOLS = ['fast-check', 'tsx', 'vitest'];

/** They only draw figures, and would take the archive past its limit. */
const LEFT_OUT = /^(sharp|vega|@expo-google-fonts)/;

/** Whether Node on Linux x64 could load this file of a package. Licences stay too. */
export function isNeeded(packageName: string, file: string): boolean {
  if (/licen[cs]e|notice/i.test(basename(file))) return true;
  // TF.js ships hundreds of megabytes of browser builds beside one bundle for Node.
  if (packageName.startsWith('@tensorflow/')) return /^(package\.json|dist\/[\w-]+\.node\.js)$/.test(file);
  if (file.endsWith('.node')) return /linux-x64(-gnu|\/)/.test(file);
  return !/\.(bare|map|md|d\.[cm]?ts)$/.test(file);
}

/** Copies the installed packages that the product and its tests use into `root`. */
export async function copyDependencies(root: string): Promise<void> {
  const manifest = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { dependencies: object };
  const selector = [...Object.keys(manifest.dependencies), ...TEST_TOOLS]
    .filter((name) => !LEFT_OUT.test(name))
    .flatMap((name) => [`:root > [name="${name}"]`, `:root > [name="${name}"] *`])
    .join(', ');
  const found = await runProgram(
    ['npm', 'query', '--prefix', packageFile(''), selector],
    'npm could not list the dependencies. Run `npm ci`.',
  );
  for (const { name, location } of JSON.parse(found) as { name: string; location: string }[]) {
    const folder = packageFile(location);
    cpSync(folder, join(root, location), {
      recursive: true,
      filter(path) {
        const file = relative(folder, path);
        // Nested packages are in the list themselves.
        return statSync(path).isDirectory() ? file !== 'node_modules' : isNeeded(name, file);
      },
    });
  }
}
