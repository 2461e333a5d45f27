import { createHash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { cacheFolder } from '../../base/paths.js';
import { InputError, SetupError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { createOnce } from '../../io/create-once.js';
import { fileSha256, readJson, writeAtomically } from '../../io/files.js';
import { withoutCredentials } from '../../io/proxy.js';
import type { Terms } from './example.js';
import type { Reading } from './reading-settings.js';

interface PublicSet {
  title: string;
  terms: Terms;
  /** Of each of its files as published. The first is the one that is fetched. */
  sha256: string[];
  /** For `--data NAME`: its owner/repository/commit/path on GitHub. */
  upstream?: { name: string; path: string };
  /** What its numeric labels mean. */
  labels?: string;
  /** Whether a name that is not in its text is a fault of the set's, such as "HSBC neutralings". */
  hasGarbledNames?: boolean;
}

export const PUBLIC_SETS: PublicSet[] = [
  {
    title: 'FinEntity',
    terms: { licence: 'ODC-BY', credit: 'FinEntity, by Tang, Yang, Huang, Tam and Tang (EMNLP 2023)' },
    sha256: ['3208667de69383120b0380aebeaabe360669eda72269c33e1c8b09d63df55463'],
    upstream: {
      name: 'finentity',
      path: 'yixuantt/FinEntity/3b6cedc5485b669c2ed168f1d949f517636eb7b8/data/FinEntity.json',
    },
  },
  {
    title: 'SEntFiN',
    terms: { licence: 'MIT', credit: 'SEntFiN 1.0, by Sinha, Kedas, Kumar and Malo (2022)' },
    sha256: ['570af7ba58f724f3fcc414dd5ba80da5b1a3b342134d76c6ebdf53a32c54a92f'],
    upstream: { name: 'sentfin', path: 'pyRis/SEntFiN/eba43610fe3cb57a3e5773cd6c037da1f8992ad5/SEntFiN.csv' },
    hasGarbledNames: true,
  },
  {
    title: 'CFSC-ABSA',
    terms: { licence: 'none stated', credit: 'CFSC-ABSA, by Ya-dongLi' },
    sha256: ['bb4e9424b552fb723f40a916eae63753b24730228b3f16d721b04d829d6b240b'],
  },
  {
    title: 'Financial PhraseBank',
    terms: { licence: 'CC BY-NC-SA 3.0', credit: 'Financial PhraseBank 1.0, by Malo et al. (2014)' },
    sha256: [
      'bb1b4df6de05d50b146f87a9d4d024b69f947066445f2384f014c3564c1612c8',
      '725adb1de7d33977b0c2f63c33d5ad60e3c623b916856e18663915dfe47b6981',
      'a7ca39fb9dc60aed1c323ee635494aed4acdfc05e0349a9e74367502325303a4',
      '5fb370b3005b9a2759f708849a691ad2e4d2593d4c995c1afde229398a516594',
      '77267cdc4981344d5aa9533a18addc3e7862e1c0c31449e8e98b1d7daf2f205b',
    ],
  },
  {
    title: 'Twitter Financial News',
    terms: { licence: 'MIT', credit: 'zeroshot/twitter-financial-news-sentiment' },
    sha256: [
      '184e6322b7f0e84c3103a83d198f1be8203de8b63a857f67a2964321b71c4e8d',
      '393572beac5064ed60c9f608a57dc66af2b41a91b89c149932d5c57f827e25da',
    ],
    labels: '0=negative,1=positive,2=neutral',
  },
];

const UPSTREAM = 'https://raw.githubusercontent.com';
/** Beside files that were made from a public set: its terms, by each file's SHA-256. */
const TERMS_FILE = 'data-terms.json';
const termsSchema = z.record(z.string(), z.object({ licence: z.string(), credit: z.string() }));

const setWithHash = (sha256: string): PublicSet | undefined =>
  PUBLIC_SETS.find((set) => set.sha256.includes(sha256));

export const hasGarbledNames = (sha256: string): boolean => setWithHash(sha256)?.hasGarbledNames === true;

/** The set that `name` stands for, unless `path` is a file of that name. */
export function namedSet(name: string, path = name): PublicSet | undefined {
  const set = PUBLIC_SETS.find(({ upstream }) => upstream?.name === name.toLowerCase());
  return set && statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false ? set : undefined;
}

/** The cached file of a public set, fetched if need be. Any other name is a path, and comes back as it is. */
export async function fetchIfPublic(name: string, observer: Observed): Promise<string> {
  const set = namedSet(name);
  if (!set) return name;
  const { path } = set.upstream!;
  const file = join(cacheFolder(), 'data', basename(path));
  if (existsSync(file) && (await fileSha256(file)) !== set.sha256[0]) await rm(file, { force: true });
  const url = `${(process.env.BERT_DCA_DATA_MIRROR || UPSTREAM).replace(/\/+$/, '')}/${path}`;
  await createOnce(file, async (draft) => writeFile(draft, await download(set, url, observer)), observer);
  notify(observer.onEvent, `Using ${set.terms.credit}. Licence: ${set.terms.licence}.`);
  return file;
}

async function download({ title, sha256 }: PublicSet, url: string, { onEvent }: Observed): Promise<Buffer> {
  notify(onEvent, `Fetching ${title}. This is done once.`);
  // Its library is slow to import, and few runs download anything.
  const { downloader, downloadFailure } = await import('../../io/download.js');
  try {
    const response = await downloader({ onEvent })(url);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const bytes = Buffer.from(await response.arrayBuffer());
    if (createHash('sha256').update(bytes).digest('hex') === sha256[0]) return bytes;
    throw new Error('its SHA-256 is not that of the published file');
  } catch (error) {
    const cause = `${withoutCredentials(url)} (${downloadFailure(error)})`;
    throw new SetupError(
      `Cannot fetch ${title} from ${cause}. Download the file and give its path, or set BERT_DCA_DATA_MIRROR.`,
    );
  }
}

/** For a known set the message can say what the numbers mean. */
export function requireMapping(file: string, sha256: string, { labels, thresholds }: Reading): void {
  const set = setWithHash(sha256);
  if (!set?.labels || labels || thresholds !== undefined) return;
  throw new InputError(
    `${file}: the labels are numbers, which need a mapping to names. For ${set.title}, pass --labels ${set.labels}.`,
  );
}

function recordedTerms(folder: string): Record<string, Terms> {
  const file = join(folder, TERMS_FILE);
  return existsSync(file) ? readJson(file, termsSchema) : {};
}

export function termsOf(file: string, sha256: string): Terms | undefined {
  return setWithHash(sha256)?.terms ?? recordedTerms(dirname(file))[sha256];
}

/** Passes a public set's terms on to files of one folder that were made from it. */
export async function recordTerms(files: string[], terms: Terms | undefined): Promise<void> {
  if (!terms) return;
  const folder = dirname(files[0]!);
  const recorded = recordedTerms(folder);
  for (const file of files) if (statSync(file).size > 0) recorded[await fileSha256(file)] = terms;
  writeAtomically(join(folder, TERMS_FILE), `${JSON.stringify(recorded, null, 2)}\n`);
}
