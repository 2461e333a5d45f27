import { quoted } from '../../base/lists.js';
import type { LineReader } from '../../io/table/table.js';
import { UNREADABLE, UNREADABLE_FAULT } from '../../io/table/text.js';
import { type Annotated, type Mark, mergeMarks } from '../text/marks.js';

/** A term of 2014, or an opinion of 2015 and 2016. One target may have several of those, on different topics. */
function markOf({ term, target, polarity, from, to }: Record<string, string>): Mark {
  const entity = term ?? target;
  if (entity === undefined || entity === 'NULL') return { setAside: 'the opinion names no target' };
  return { entity, start: from, end: to, label: polarity };
}

/** The XML of SemEval's aspect-sentiment tasks: each `sentence` has a `text`, and `aspectTerm`s or `Opinion`s. */
export const semEvalEntries: LineReader = async function* (batches) {
  const { Parser } = await import('htmlparser2');
  const entries: Annotated[] = [];
  let [count, isInText] = [0, false];
  let sentence = { id: undefined as string | undefined, text: '', marks: [] as Mark[] };
  const parser = new Parser(
    {
      onopentag(name, attributes) {
        isInText = name === 'text';
        if (name === 'sentence') sentence = { id: attributes.id, text: '', marks: [] };
        if (name === 'aspectTerm' || name === 'Opinion') sentence.marks.push(markOf(attributes));
      },
      ontext(text) {
        if (isInText) sentence.text += text;
      },
      onclosetag(name, isImplied) {
        isInText = false;
        if (name !== 'sentence') return;
        const { id, text, marks } = sentence;
        const place = `sentence ${++count}${id === undefined ? '' : ` (id ${quoted(id)})`}`;
        const entry: Annotated = { place, fields: { id, text }, marks: mergeMarks(marks) };
        if (isImplied) entry.fault = 'it has no </sentence>. Check that the file is whole.';
        if (text.includes(UNREADABLE)) entry.fault = UNREADABLE_FAULT;
        entries.push(entry);
      },
    },
    { xmlMode: true },
  );
  for await (const batch of batches) {
    // XML reads every line break as a line feed, and offsets count it so.
    parser.write(batch.join('').replace(/\r\n?/g, '\n'));
    yield entries.splice(0);
  }
  parser.end();
  yield entries;
};
