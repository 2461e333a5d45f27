import { stringify } from 'yaml';
import type { Manifest, ManifestSource } from '../../run/manifest.js';

export type CardFacts = Omit<Manifest, 'files' | 'digest'>;
type Score = NonNullable<Manifest['metrics']['validation']>;

/** Labels and file names are the user's, and must not become Markdown or HTML. */
function plain(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>|&#~$]/g, '\\$&');
}

function frontMatter({ provenance: { encoder }, precision }: CardFacts): string {
  return stringify({
    library_name: 'onnx',
    pipeline_tag: 'text-classification',
    tags: ['bert-dca', 'onnx', 'finance', 'aspect-based-sentiment-analysis', precision],
    // The hub refuses a base model that is not one of its own.
    ...(encoder.name.includes('/') && { base_model: encoder.name }),
  });
}

function results({ metrics: { validation, int8, data } }: CardFacts): string {
  const rows: [string, Omit<Score, 'accuracy'> | null | undefined][] = [
    ['Validation, during training; it chose the checkpoint', validation],
    ['The int8 check, before quantising', int8 && { count: int8.count, macroF1: int8.fp32MacroF1 }],
    ['The int8 check, this graph', int8],
    [
      `${plain(data?.name ?? '')}, this graph${data?.isValidation ? '; these are the validation texts' : ''}`,
      data,
    ],
  ];
  const lines = rows.flatMap(([name, score]) => {
    if (!score) return [];
    const { count, macroF1, interval, untested = [] } = score;
    const gaps = untested.length > 0 ? `; no row is ${untested.map(plain).join(' or ')}` : '';
    const range = interval ? `${interval.low.toFixed(3)} to ${interval.high.toFixed(3)}` : '';
    return `| ${name}${gaps} | ${count} | ${macroF1.toFixed(3)} | ${range} |`;
  });
  return lines.length === 0
    ? 'It was never scored.'
    : ['| Data | Rows | Macro-F1 | 95% interval |', '| --- | --- | --- | --- |', ...lines].join('\n');
}

function sources({ provenance: { encoder, data, teacher, dictionaries } }: CardFacts): string {
  const row = (part: string, { name, revision, licence, credit = '' }: ManifestSource): string =>
    `| ${part} | ${[revision ? `${name} at ${revision}` : name, licence ?? 'not known', credit].map(plain).join(' | ')} |`;
  return [
    '| Part | Name | Licence | Credit |',
    '| --- | --- | --- | --- |',
    row('Encoder', encoder),
    ...(data.earlier ?? []).map((file) => row('Earlier training data', file)),
    ...(data.trainParts ?? [data.train]).map((file) => row('Training data', file)),
    ...(teacher ? [row('Teacher', teacher)] : []),
    ...(data.unlabelled ?? []).map((file) =>
      row(`Text labelled by ${teacher ? 'the teacher' : 'a first pass'}`, file),
    ),
    ...(data.validation ? [row('Validation data', data.validation)] : []),
    ...dictionaries.map((dictionary) => row('Dictionary', dictionary)),
  ].join('\n');
}

const TAGS_ROW =
  '| `tags` | float output; the log-probabilities that a token is outside any name, the first of one, within it, its last, or all of it | batch, tokens, 5 |\n';

/** A README that the Hugging Face hub shows as a model card. */
export function modelCard(facts: CardFacts): string {
  const {
    labels,
    wholeText,
    alsoWholeTexts,
    precision,
    opset,
    leastOnnxRuntime,
    maxLength,
    window,
    provenance,
  } = facts;
  const { semantic, dictionaryChannel, tagger } = provenance.architecture;
  const channels = [semantic !== 'entity' && 'attention', dictionaryChannel && 'dictionary_attention'];
  return `---
${frontMatter(facts)}---

# BERT-DCA on ${plain(provenance.encoder.name)}

It labels ${wholeText ? 'a whole financial text' : 'a financial text for one named entity'}. The labels, in output order: ${labels.map(plain).join(', ')}.

The graph is ${precision}, in ONNX opset ${opset}, for ONNX Runtime ${leastOnnxRuntime} or later. It was exported by ${provenance.versions.exportedBy}.

## Results

${results(facts)}

Texts of another kind, period or language than the training data may score far worse.

## Use

1. Encode the text with \`tokenizer.json\` as it is. You need its offsets, in Unicode code points; in Python, \`tokenizers\` gives them before version 1.0.
2. ${wholeText ? 'The target is every token, the first and last included.' : "The target is the tokens, other than the first and last, whose offsets overlap any of the entity's mentions."}${alsoWholeTexts ? ' To label the whole text, mark every token, the first and last included.' : ''}
3. The limit is ${maxLength} tokens. ${window}
4. Pad on the right, and run \`model.onnx\`. It matches the dictionary itself.

| Name | Type | Shape |
| --- | --- | --- |
| \`input_ids\`, \`attention_mask\` | int64 input | batch, tokens |
| \`entity_mask\` | int64 input, 1 at the target | batch, entities, tokens |
| \`logits\`, \`probabilities\` | float output | batch, entities, labels |
${channels.flatMap((name) => (name ? `| \`${name}\` | float output | batch, entities, tokens |\n` : [])).join('')}${tagger ? TAGS_ROW : ''}| \`valid\` | bool output; false, with zeros in the others, for an empty mask or padding that is not on the right | batch, entities |

\`manifest.json\` has reference cases to test your code on. \`bert-dca verify\` checks them and each file's hash.

## Sources

The weights derive from the encoder and the data, and the graph holds the dictionary. Check their terms before you share it.

${sources(facts)}
`;
}
