import type { TopLevelSpec } from 'vega-lite';
import type { PositionFieldDef } from 'vega-lite/types_unstable/channeldef.js';
import { drawnWidth, printable } from './text.js';
import { THEME } from './theme.js';

export interface Figure {
  /** Its files' name, without a suffix. */
  name: string;
  caption: string;
  /** With its data inline. The theme gives sizes, fonts and colours. */
  spec: TopLevelSpec;
}

/** An `x` or `y` encoding that several layers share. */
export type AxisEncoding = PositionFieldDef<string>;

/** An axis for a field of numbers. */
export function amount(
  field: string,
  title: string | null = field,
): { field: string; type: 'quantitative'; title: string | null } {
  return { field, type: 'quantitative', title };
}

/** Colours for a field of names: those of `range`, or else the theme's. */
export function colourBy(
  field: string,
  domain: string[],
  range?: string[],
): { field: string; type: 'nominal'; title: null; scale: object } {
  return { field, type: 'nominal', title: null, scale: { domain, ...(range && { range }) } };
}

/** Vega's hook for measuring text, which its type definitions leave out. */
interface Measuring {
  textMetrics: {
    width(
      item: { fontSize?: number; fontWeight?: string | number; limit?: number },
      text: string | number,
    ): number;
  };
}

export async function renderSvg(spec: TopLevelSpec): Promise<string> {
  const [vega, { compile }] = await Promise.all([import('vega'), import('vega-lite')]);
  // Without a canvas Vega takes each character for 0.8 em: too wide for Latin, and too narrow for Chinese.
  (vega as unknown as Measuring).textMetrics.width = (item, text) => {
    const { fontSize = 11, fontWeight, limit } = item;
    const width = drawnWidth(String(text), fontSize, fontWeight === 'bold' || Number(fontWeight) > 500);
    return limit ? Math.min(width, limit) : width;
  };
  const view = new vega.View(vega.parse(compile(spec, { config: THEME }).spec), { renderer: 'none' });
  try {
    return printable(await view.toSVG());
  } finally {
    view.finalize();
  }
}
