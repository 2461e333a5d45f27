import { decodeHTML } from 'entities/decode';
import { firstFrom } from '../../stats/sorted.js';
import type { Mark } from '../text/marks.js';
import { codePointLength } from '../text/spans.js';

const TAG = /(<!--.*?-->|<\/?[a-z!](?:[^<>"]|"[^"]*")*>)/is;
const BLOCK_END = /^<\/(?:p|div|h\d|li|t[dh]|blockquote|section|article|title)\b/i;

/**
 * A task that was labelled as HTML, as plain text. Label Studio's offsets count a page's text and one character for
 * each `<br>`. They are moved past the line break that now parts one paragraph from the next.
 */
export function withoutMarkup(html: string, marks: Mark[]): { text: string; marks: Mark[] } {
  let [text, counted, endsBlock] = ['', 0, false];
  const breaks: number[] = [];
  html.split(TAG).forEach((piece, at) => {
    const isTag = at % 2 === 1;
    endsBlock ||= isTag && BLOCK_END.test(piece);
    const shown = isTag ? (/^<br\b/i.test(piece) ? '\n' : '') : decodeHTML(piece.replace(/\r\n?/g, '\n'));
    if (shown === '') return;
    if (endsBlock && /^\S/.test(shown)) {
      breaks.push(counted);
      text += '\n';
    }
    [text, counted, endsBlock] = [text + shown, counted + codePointLength(shown), false];
  });
  const moved = (offset: unknown, past: number): unknown =>
    typeof offset === 'number' ? offset + firstFrom(breaks, offset + past) : offset;
  return {
    text,
    marks: marks.map((mark) => ({ ...mark, start: moved(mark.start, 1), end: moved(mark.end, 0) })),
  };
}
