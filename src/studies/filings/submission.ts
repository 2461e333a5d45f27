import { type Facts, filedDate } from './facts.js';

interface Submission {
  facts: Facts;
  /** Of the form itself. Undefined if there are only exhibits and attachments. */
  body?: string;
}

const OPENING = /<(?:SEC|IMS)-(?:DOCUMENT|HEADER)>|<SUBMISSION>|<DOCUMENT>\s*<TYPE>/i;
const ATTACHMENT = /^(EX-|GRAPHIC|ZIP|PDF|EXCEL|XML|JSON|COVER)/i;
const UUENCODED = /^\s*(<PDF>\s*)?begin \d{3} /i;

function headerFacts(header: string): Facts {
  // The dissemination feed writes tags where the archive writes labels.
  const field = (label: string, tag: string): string | undefined =>
    new RegExp(`(?:${label}:|<${tag}>)[ \\t]*(.*)`).exec(header)?.[1]?.trim();
  return {
    company: field('COMPANY CONFORMED NAME', 'CONFORMED-NAME'),
    cik: field('CENTRAL INDEX KEY', 'CIK'),
    form: field('CONFORMED SUBMISSION TYPE', 'TYPE'),
    date: filedDate(field('FILED AS OF DATE', 'FILING-DATE')),
    periodEnd: filedDate(field('CONFORMED PERIOD OF REPORT', 'PERIOD')),
    sic: field('STANDARD INDUSTRIAL CLASSIFICATION', 'ASSIGNED-SIC')?.match(/\d{3,4}/)?.[0],
  };
}

/** The text up to the first match of `end`, or all of it. */
function before(text: string, end: RegExp): string {
  const at = text.search(end);
  return at < 0 ? text : text.slice(0, at);
}

/** Takes apart EDGAR's SGML. Undefined if the text is something else. */
export function readSubmission(text: string): Submission | undefined {
  if (!OPENING.test(text.slice(0, 4000))) return undefined;
  const header = before(text, /<DOCUMENT>|<\/(?:SEC|IMS)-HEADER>/i);
  const facts = headerFacts(header);
  const rest = text.slice(header.length);
  const documents = rest.split(/<DOCUMENT>/i).slice(1);
  // Copies that were cleaned before keep the header, and mark only the exhibits.
  if (documents.length === 0)
    return { facts, body: before(rest, /<EX-\d/).replace(/<\/[\w-]*header>/gi, '') };

  for (const document of documents) {
    const preamble = before(document, /<TEXT>/i);
    const type = /<TYPE>([^<\r\n]*)/i.exec(preamble)?.[1]?.trim() ?? '';
    if (ATTACHMENT.test(type)) continue;
    const body = before(document.slice(preamble.length + '<TEXT>'.length), /<\/TEXT>\s*(?:<\/DOCUMENT>|$)/i);
    if (!UUENCODED.test(body)) return { facts: { ...facts, form: facts.form ?? type }, body };
  }
  return { facts };
}
