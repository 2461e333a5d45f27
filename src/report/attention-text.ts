import type { Explanation } from '../infer/explain/explain.js';
import { channelsShown, type Heat, type Strip, type StripCell, stripsOf } from './attention.js';
import { terminalWidth, wrap } from './text.js';

interface TerminalOptions {
  /** 100 by default. */
  columns?: number;
  colour?: boolean;
}

/** For the channel's symbol. */
const MARGIN = 3;

function labelOf({ text, kind, sign }: StripCell): string {
  if (kind === 'aside') return text === '…' ? text : `(${text})`;
  return (kind === 'target' ? `[${text}]` : text) + (sign ? `(${sign.sign})` : '');
}

function widthOf(cell: StripCell): number {
  return Math.max(terminalWidth(labelOf(cell)), 2, ...cell.heats.map(({ label }) => label.length));
}

function centred(text: string, width: number): string {
  const spare = width - terminalWidth(text);
  return ' '.repeat(Math.floor(spare / 2)) + text + ' '.repeat(Math.ceil(spare / 2));
}

/** The nearest of the 6 × 6 × 6 colours that every 256-colour terminal has. */
function shadeOf({ fill, dark }: Heat): string {
  const level = (value: number): number => (value < 48 ? 0 : Math.max(1, Math.round((value - 55) / 40)));
  return `48;5;${16 + fill.reduce((index, value) => 6 * index + level(value), 0)};38;5;${dark ? 231 : 16}`;
}

function stripText(strip: Strip, { columns = 100, colour }: TerminalOptions): string {
  const styled = (text: string, style: string | false): string =>
    colour && style ? `\x1b[${style}m${text}\x1b[0m` : text;
  const lines = wrap(strip.cells, columns - MARGIN, (cell) => widthOf(cell) + 1).map((cells) => {
    const row = (symbol: string, show: (cell: StripCell) => string): string =>
      (symbol.padEnd(MARGIN) + cells.map(show).join(' ')).trimEnd();
    const words = row('', (cell) =>
      styled(
        centred(labelOf(cell), widthOf(cell)),
        { target: '1', aside: '2', word: false as const }[cell.kind],
      ),
    );
    const heats = channelsShown(cells, strip.channels).map((channel) =>
      row(strip.channels[channel]!.symbol, (cell) => {
        const heat = cell.heats[channel]!;
        return styled(centred(heat.label, widthOf(cell)), heat.label !== '' && shadeOf(heat));
      }),
    );
    return [words, ...heats].join('\n');
  });
  const heading = `${styled(`${strip.title}: ${strip.prediction}`, '1')}  (${strip.probabilities.join(', ')})`;
  return [[heading, ...strip.notes].join('\n'), ...lines].join('\n\n');
}

export function explanationText(explanation: Explanation, options: TerminalOptions = {}): string {
  const { strips, channels, signs } = stripsOf(explanation);
  const legend = [
    channels.length > 0 &&
      `Attention, in percent: ${channels.map(({ symbol, name }) => `${symbol} ${name}`).join(', ')}`,
    signs.length > 0 && `Dictionary words: ${signs.map(({ sign, name }) => `(${sign}) ${name}`).join(', ')}`,
  ];
  return [...strips.map((strip) => stripText(strip, options)), legend.filter(Boolean).join('\n')]
    .join('\n\n')
    .trimEnd();
}
