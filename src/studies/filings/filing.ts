import { decodeHTMLStrict } from 'entities/decode';
import type { Facts } from './facts.js';
import { joinPages } from './furniture.js';
import { Layout } from './layout.js';
import { addTyped, linesOf, unwrap } from './plain.js';
import { readSubmission } from './submission.js';

export interface Filing {
  /** The header's, then the cover's. */
  facts: Facts[];
  /** Undefined for a submission of nothing but exhibits and attachments. */
  paragraphs?: string[];
}

const HEAD_LENGTH = 20_000;
const HTML_TAG =
  /<(?:!doctype html|html|body|(?:div|p|font|span|td)(?=>|\s+[\w-]+=)|br\s?\/?>|\/(?:[abiu]|em|strong)>)/i;
const TYPED_FILING = /<PAGE>|<TABLE>|^\s{0,80}(?:UNITED STATES\s+)?SECURITIES AND EXCHANGE COMMISSION\s*$/m;

/** The prose of a submission, an HTML page or plain text. Plain text that is no filing loses nothing. */
export async function readFiling(text: string, isHtml = false): Promise<Filing> {
  const submission = readSubmission(text);
  const { facts, body } = submission ?? { facts: {}, body: text };
  if (body === undefined) return { facts: [facts] };
  const head = body.slice(0, HEAD_LENGTH);
  const layout = new Layout();
  let cover: Facts = {};
  if (isHtml || HTML_TAG.test(head)) cover = (await import('./html.js')).addHtml(body, layout);
  else if (submission || TYPED_FILING.test(head)) addTyped(decodeHTMLStrict(body), layout);
  else return { facts: [], paragraphs: unwrap(linesOf(decodeHTMLStrict(body))) };
  return { facts: [facts, cover], paragraphs: joinPages(layout.pages()) };
}
