import { formatDuration, type Histogram } from '@kernspan/analysis';
import { html, type Markup } from './html';

const SPARK_HEIGHT = 20;

const describe = ({ edgesNs }: Histogram) =>
  `Distribution from ${formatDuration(edgesNs[0] ?? 0)} to ${formatDuration(edgesNs.at(-1) ?? 0)}`;

/** A histogram the size of a word. Plain SVG, since a table has too many of them for a chart each. */
export function sparkline(histogram: Histogram): Markup {
  const { counts } = histogram;
  const tallest = Math.max(...counts);
  // A lone outlier stays visible.
  const steps = counts.map(
    (count) => `V${-(count && Math.max(2, Math.round((count / tallest) * SPARK_HEIGHT)))}h1`,
  );
  const width = Math.max(counts.length, 12);
  return html`<svg class="spark" role="img" viewBox="${(counts.length - width) / 2} -${SPARK_HEIGHT} ${width} ${SPARK_HEIGHT}" preserveAspectRatio="none"><title>${describe(histogram)}</title><path d="M0 0${steps}V0z"/></svg>`;
}

/** The place for a histogram with axes, which the page's script draws once it is shown. */
export const histogramChart = (histogram: Histogram): Markup =>
  html`<div class="histogram" role="img" aria-label="${describe(histogram)}" data-edges="${histogram.edgesNs.map(Math.round).join()}" data-counts="${histogram.counts.join()}"></div>`;
