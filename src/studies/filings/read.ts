import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { readText } from '../../io/table/text.js';
import type { SECTIONS } from '../choices.js';
import { type Facts, factsInName } from './facts.js';
import { type Filing, readFiling } from './filing.js';
import { findMda } from './mda.js';

export type SectionName = (typeof SECTIONS)[number];
type Content = { text: string } | { problem: string };

/** A file or a row, as plain data that can come from another thread. */
export interface Read {
  /** By precedence. */
  facts: Facts[];
  content: Content;
  /** Of its encoding, or of why it is unreadable. */
  notices: string[];
}

export interface FileJob {
  file: string;
  section?: SectionName;
  encoding?: string;
}

export function contentOf({ paragraphs }: Filing, section?: SectionName): Content {
  if (!paragraphs) return { problem: 'only exhibits or attachments' };
  if (paragraphs.length === 0) return { problem: 'no text' };
  const found = section === 'mda' ? findMda(paragraphs) : { paragraphs };
  return 'lacking' in found ? { problem: found.lacking } : { text: found.paragraphs.join('\n\n') };
}

export default async function readFile({ file, section, encoding }: FileJob): Promise<Read> {
  const named = factsInName(file);
  const notices: string[] = [];
  const onEvent: Observed['onEvent'] = (event) => event.type === 'notice' && notices.push(event.message);
  try {
    if (/\.(?:pdf|docx?|rtf)$/i.test(file))
      throw new InputError(`${file}: not text or HTML. Save it as one of them.`);
    const filing = await readFiling(await readText(file, { encoding, onEvent }), /\.x?html?$/i.test(file));
    if (filing.facts.some(({ periodEnd }) => periodEnd === named.date)) named.date = undefined;
    return { facts: [...filing.facts, named], content: contentOf(filing, section), notices };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { facts: [named], content: { problem: 'unreadable' }, notices: [error.message] };
  }
}
