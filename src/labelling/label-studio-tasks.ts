import { type Example, isUnnamed, type Origin, type Row } from '../data/rows/example.js';
import { canonicalRow } from '../data/rows/canonical.js';
import { markup } from '../report/markup.js';

/** One row as Label Studio imports it. */
export interface LabellingTask {
  /** `shown` is the text with the entity marked, for the labeller to read. */
  data: Omit<Row, 'label'> & { shown?: string };
  /** Where the row was, and its own columns. */
  meta: Pick<Origin, 'place' | 'fields'>;
  predictions: {
    model_version: string;
    score: number;
    result: { from_name: string; to_name: string; type: 'choices'; value: { choices: string[] } }[];
  }[];
  /** Empty. With it, the file of tasks is read as an export is, so that `exclude` can name it. */
  annotations: never[];
}

/** The form's names for its question and its text. */
const [QUESTION, TEXT] = ['sentiment', 'text'];

function withMarks({ text, entity, spans }: Example): string {
  if (isUnnamed({ entity, spans })) return `⟦${entity}⟧: ${text}`;
  const characters = [...text];
  for (const { start, end } of spans) {
    characters[start] = `⟦${characters[start]}`;
    characters[end - 1] += '⟧';
  }
  return characters.join('');
}

/**
 * A choice, and not a labelled span: only one entity of the text is asked about, and spans would say that it has no
 * others.
 */
export function taskOf(example: Example & Origin, suggestion: string, probability: number): LabellingTask {
  const { text, entity } = example;
  const choice = { from_name: QUESTION, to_name: TEXT, value: { choices: [suggestion] } };
  return {
    data: entity === undefined ? { text } : { ...canonicalRow(example), shown: withMarks(example) },
    meta: { place: example.place, fields: example.fields },
    predictions: [
      { model_version: 'bert-dca', score: probability, result: [{ ...choice, type: 'choices' }] },
    ],
    annotations: [],
  };
}

/** The labelling configuration that the tasks fit. */
export function formFor(labels: string[], wholeText: boolean): string {
  return markup`<View>
  <Text name="${TEXT}" value="${wholeText ? '$text' : '$shown'}"/>
  <Choices name="${QUESTION}" toName="${TEXT}" choice="single" required="true">
${labels.map((label) => markup`    <Choice value="${label}"/>\n`)}  </Choices>
</View>`.source;
}
