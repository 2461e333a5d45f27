import type { Config } from 'vega-lite';

/** The first three have the same widths. Naming a Simplified Chinese font keeps Japanese forms away. */
export const FONT = "Arimo, Arial, Helvetica, 'Noto Sans CJK SC', sans-serif";

/** Okabe and Ito's palette, which people with any common colour blindness can tell apart. */
export const COLOURS = {
  blue: '#0072b2',
  vermilion: '#d55e00',
  green: '#009e73',
  orange: '#e69f00',
  purple: '#cc79a7',
  sky: '#56b4e9',
  black: '#000000',
  grey: '#8c8c8c',
} as const;

export const INK = { text: '#1a1a1a', muted: '#5c5c5c', rule: '#d9d9d9' };

export const PLOT_WIDTH = 340;

/** Sized so that one figure fills a journal's column, with text of about 8 points. */
export const THEME: Config = {
  font: FONT,
  background: 'white',
  padding: 10,
  view: { stroke: null, continuousWidth: PLOT_WIDTH, continuousHeight: 220 },
  title: { anchor: 'start', fontSize: 13, color: INK.text, subtitleColor: INK.muted, offset: 8 },
  axis: {
    domainColor: INK.muted,
    tickColor: INK.muted,
    tickSize: 4,
    gridColor: '#ececec',
    labelColor: INK.text,
    labelFontSize: 11,
    labelPadding: 3,
    labelFlush: false,
    labelLimit: 260,
    titleColor: INK.text,
    titleFontSize: 12,
    titleFontWeight: 'normal',
    titlePadding: 8,
  },
  axisQuantitative: { tickCount: 6 },
  axisX: { grid: false, labelAngle: 0 },
  legend: {
    orient: 'top',
    offset: 8,
    labelColor: INK.text,
    labelFontSize: 11,
    labelLimit: 260,
    titleFontSize: 11,
    titleFontWeight: 'normal',
    symbolOpacity: 1,
  },
  header: { labelFontSize: 12, titleFontSize: 12, titleFontWeight: 'normal' },
  range: {
    category: Object.values(COLOURS),
    heatmap: ['#f7fbff', COLOURS.blue],
    ramp: ['#f7fbff', COLOURS.blue],
  },
  mark: { color: COLOURS.blue },
  line: { strokeWidth: 1.75, strokeJoin: 'round' },
  point: { filled: true, size: 42, opacity: 1 },
  rule: { color: INK.muted },
  text: { color: INK.text, fontSize: 11 },
};
