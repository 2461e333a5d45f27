import { hash } from 'node:crypto';
import { type FileHandle, open } from 'node:fs/promises';
import { VERSION } from '../../base/version.js';
import { cannotWrite, InputError } from '../../errors.js';
import type { Item } from './items.js';
import type { Scorer, Verdict } from './scorer.js';

/** A line of the log: hashes of the scorer and of a chunk's items, and their verdicts. */
interface LogLine {
  scorer: string;
  items: string;
  verdicts: Verdict[];
}

const LINE_START = '{"scorer":"';

function digestOf(items: Item[]): string {
  const lines = items.map(({ text, firms, found }) => {
    const mentions = found.map(
      ({ name, spans }) => name + spans.map(({ start, end }) => ` ${start}-${end}`).join(''),
    );
    return `${text}\t${firms.join('\t')}\t\t${mentions.join('\t')}`;
  });
  return hash('sha1', lines.join('\n'));
}

/**
 * Keeps each chunk's verdicts in a file, and gives back those of an earlier job. They stand only if the same scorer
 * made them of the same items, as cleaned and linked, so no file or setting needs a check of its own.
 */
export class ScoreLog {
  /** The items whose verdicts came from the file. */
  resumed = 0;
  private readonly identity: string;
  private intactBytes = 0;
  private hasEnded = false;

  private constructor(
    private readonly path: string,
    private readonly file: FileHandle,
    private readonly earlier: Buffer,
    private readonly scorer: Scorer,
    private readonly overwrite?: boolean,
  ) {
    this.identity = hash('sha1', VERSION + scorer.identity);
  }

  static async open(path: string, scorer: Scorer, overwrite?: boolean): Promise<ScoreLog> {
    const file = await open(path, 'a+').catch((error) => Promise.reject(cannotWrite(path, error)));
    const earlier = await file.readFile();
    if (LINE_START.startsWith(earlier.toString('utf8', 0, LINE_START.length)))
      return new ScoreLog(path, file, earlier, scorer, overwrite);
    await file.close();
    throw new InputError(`${path} is needed for the job's scores, but holds something else. Move it.`);
  }

  /** Undefined at the end, and for a line that a kill or a full disk cut short. */
  private nextLine(): (LogLine & { end: number }) | undefined {
    const end = this.hasEnded ? 0 : this.earlier.indexOf('\n', this.intactBytes) + 1;
    try {
      return { ...(JSON.parse(this.earlier.toString('utf8', this.intactBytes, end)) as LogLine), end };
    } catch {
      return undefined;
    }
  }

  async score(items: Item[]): Promise<Verdict[]> {
    const facts = { scorer: this.identity, items: digestOf(items) };
    const line = this.nextLine();
    if (line?.scorer === facts.scorer && line.items === facts.items) {
      this.intactBytes = line.end;
      this.resumed += items.length;
      return line.verdicts;
    }
    if (line && !this.overwrite) {
      const what =
        line.scorer === facts.scorer ? 'news, aliases or settings' : 'model, dictionary, version or runtime';
      throw new InputError(
        `${this.path} holds the scores of an earlier job whose ${what} differed. ` +
          'Run that job again to finish it, or pass --overwrite to give it up.',
      );
    }
    const verdicts = await this.scorer.score(items);
    try {
      if (!this.hasEnded) await this.file.truncate(this.intactBytes);
      this.hasEnded = true;
      await this.file.appendFile(`${JSON.stringify({ ...facts, verdicts })}\n`);
    } catch (error) {
      throw new InputError(
        `Cannot write to ${this.path}: ${(error as Error).message}. Put that right and run the same command again to go on.`,
      );
    }
    return verdicts;
  }

  close(): Promise<void> {
    return this.file.close();
  }
}
