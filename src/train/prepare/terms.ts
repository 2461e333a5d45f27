import { basename } from 'node:path';
import { isOpenLicence } from '../../export/licences.js';
import { type DataFile, type RunRecord, taughtBy } from '../../run/folder.js';

type Part = Omit<DataFile, 'sha256' | 'licence'> & { sha256?: string; licence?: string | null };

/** Those of an earlier model's encoder and dictionaries whose terms limit whatever learns from it. */
export function restricting(parts: Part[]): DataFile[] {
  return parts.flatMap(({ name, sha256 = '', licence, credit }) =>
    licence && !isOpenLicence(licence) ? { name: basename(name), sha256, licence, credit } : [],
  );
}

/** All whose terms pass from a run to one that starts from it or is taught by it. */
export function handedDown(record: RunRecord): DataFile[] {
  return [...taughtBy(record), ...restricting([record.encoder, ...(record.lexicons ?? [])])];
}
