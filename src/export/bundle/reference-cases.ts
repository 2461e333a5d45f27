import { type Preprocessor, type Target, toTargets } from '../../data/batch/targets.js';
import type { Example } from '../../data/rows/example.js';
import { codePointLength } from '../../data/text/spans.js';

/** Written for this purpose, so that a bundle holds no text of its user's. Each entity is between ⟦ and ⟧. */
function markedTexts(maxLength: number): string[] {
  // Any tokenizer makes at least a token of each word.
  const filler = 'The market was open as usual. '.repeat(Math.ceil(maxLength / 6));
  return [
    '⟦Orvex⟧',
    '⟦Orvex⟧ shares surged on record profit while Talmira issued a profit warning.',
    'Orvex shares surged on record profit while ⟦Talmira⟧ issued a profit warning.',
    '📉 Analysts left their rating of ⟦Zürcher & Söhne⟧ unchanged [SEP] </s> at 4.5%.',
    '⟦*ST远岚⟧连续亏损，而A股的星澜科技业绩大涨。',
    `${filler}Then ⟦Orvex⟧ plunged after a fraud probe. ${filler}`,
  ];
}

function toExample(marked: string, wholeText: boolean): Example {
  const [before, entity, after] = marked.split(/[⟦⟧]/) as [string, string, string];
  const text = before + entity + after;
  if (wholeText) return { text, spans: [{ start: 0, end: codePointLength(text) }] };
  return { text, entity, spans: [{ start: codePointLength(before), end: codePointLength(before + entity) }] };
}

/** Cases on which consumers tend to go wrong. The last is over the length limit. */
export async function referenceTargets(preprocessor: Preprocessor, wholeText: boolean): Promise<Target[]> {
  const examples = markedTexts(preprocessor.maxLength).map((marked) => toExample(marked, wholeText));
  return (await toTargets(examples, preprocessor)).filter(({ tokens }) => tokens.length > 0);
}
