import { formatDuration } from '@kernspan/analysis';
import { formatCount } from '@kernspan/analysis/internal';
import uPlot from 'uplot';
import { axis, createChart } from './chart';
import { colour } from './theme';

const TICK_WIDTH = 80;

/** Bins are drawn equally wide, so where they grow by a ratio the axis is logarithmic. */
function draw(container: HTMLElement): void {
  const [edges = [], counts = []] = [container.dataset.edges, container.dataset.counts].map((list) =>
    list?.split(',').map(Number),
  );
  const edge = (index: number) => formatDuration(edges[index] ?? 0);
  const splits = (chart: uPlot) => {
    const stride = Math.ceil((edges.length * TICK_WIDTH) / chart.width);
    return [...edges.keys()].filter((index) => index % stride === 0);
  };
  const describeBin = ({ cursor: { idx }, over }: uPlot) => {
    if (typeof idx === 'number')
      over.title = `${edge(idx)} to ${edge(idx + 1)}: ${formatCount(counts[idx] ?? 0)}`;
  };
  createChart(
    container,
    {
      height: 170,
      cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
      scales: { x: { time: false, range: [0, counts.length] }, y: { range: [0, Math.max(...counts)] } },
      axes: [
        axis({ size: 26, splits, values: (_, ticks) => ticks.map(edge), grid: { show: false } }),
        axis({
          size: 64,
          values: (_, ticks) => ticks.map((tick) => (Number.isInteger(tick) ? formatCount(tick) : '')),
        }),
      ],
      series: [
        {},
        {
          paths: uPlot.paths.bars?.({ size: [0.92, Infinity] }),
          fill: () => colour('device'),
          width: 0,
          points: { show: false },
        },
      ],
      hooks: { setCursor: [describeBin] },
    },
    // An outlier keeps a sliver of a bar.
    [
      counts.map((_, index) => index + 0.5),
      counts.map((count) => count && Math.max(count, Math.max(...counts) / 100)),
    ],
  );
}

/** Draws each histogram when it first has a size: most are in closed rows. */
export function drawHistograms(): void {
  const observer = new ResizeObserver((entries) => {
    for (const { target, contentRect } of entries) {
      if (contentRect.width === 0) continue;
      observer.unobserve(target);
      requestAnimationFrame(() => draw(target as HTMLElement));
    }
  });
  for (const container of document.querySelectorAll('.histogram')) observer.observe(container);
}
