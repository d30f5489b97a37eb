import {
  type DiagnosticRow,
  formatBytes,
  formatCount,
  formatDuration,
  formatShare,
  formatSite,
  overviewFacts,
  plural,
  type Report,
  type Spread,
} from '@kernspan/analysis';
import { type Content, facts, html, note, type Section, shorten } from './html';

const MAX_DIAGNOSTICS = 50;
const MAX_FAULTS_ON_TOP = 3;

export const spreadText = (spread: Spread): string =>
  (['mean', 'p50', 'p95', 'p99', 'max'] as const)
    .map((name) => `${name} ${formatDuration(spread[`${name}Ns`])}`)
    .join(', ');

export function subtitle({ queues, tasks }: Report): string {
  const adapters = new Set(
    queues
      .filter((queue) => queue.tasks)
      .map(({ device, backend }) => `${device ?? 'unknown device'} (${backend})`),
  );
  return shorten([plural(tasks.total, 'device task'), ...adapters].join(' · '));
}

function diagnostic({ code, level, message, count, reason, lastTasks, liveBytes }: DiagnosticRow) {
  return html`<div class="notice ${level}"><b>${shorten(code)}</b>${count > 1 && ` (${formatCount(count)} times)`} ${shorten(
    message.replace(/\s+/g, ' '),
    1000,
  )}${facts([
    ['Reason', reason && shorten(reason)],
    ['Last tasks', shorten(lastTasks.join(', '))],
    ['Live memory', liveBytes !== null && formatBytes(liveBytes)],
  ])}</div>`;
}

/** What a reader must know before believing any figure. */
export function notices(report: Report): Content {
  const cautions = [
    report.tasks.total === 0 && 'No GPU work was seen.',
    ...report.gaps,
    ...report.selection,
    ...overviewFacts(report).map(([label, text, tone]) => tone !== undefined && `${label}: ${text}.`),
    report.queues.some((queue) => queue.software) &&
      "A software adapter ran this work. Its times are the CPU's, not a GPU's.",
  ];
  const faults = report.diagnostics.filter(({ level }) => level === 'error').slice(0, MAX_FAULTS_ON_TOP);
  const lines = cautions.filter(Boolean).map((text) => html`<p>${text}</p>`);
  return [faults.map(diagnostic), lines.length > 0 && html`<div class="notice">${lines}</div>`];
}

export function wallTimeSection({ breakdown, tasks }: Report): Section | undefined {
  const { wallNs } = breakdown;
  if (wallNs === 0) return undefined;
  const untimed = tasks.total - tasks.timed - (tasks.unknown.empty_command ?? 0);
  const parts = [
    ['device', 'Device busy', untimed && !tasks.timed ? null : breakdown.deviceBusyNs],
    ['wait', 'Waiting, device idle', breakdown.waitingNs],
    ['compile', 'Compiling', breakdown.compilingNs],
    ['host', 'Host only', breakdown.hostOnlyNs],
  ] as const;
  return {
    id: 'wall-time',
    title: 'Wall time',
    aside: html`<p>${formatDuration(wallNs)} in all</p>`,
    body: [
      html`<div class="stack" aria-hidden="true">${parts.map(
        ([colour, , ns]) =>
          !!ns &&
          html`<i style="--colour:var(--${colour});flex-grow:${((1000 * ns) / wallNs).toFixed(2)}"></i>`,
      )}</div>`,
      html`<ul class="parts">${parts.map(
        ([colour, name, ns]) =>
          html`<li style="--colour:var(--${colour})"><span><i class="swatch"></i>${name}</span>${
            ns === null
              ? html`<b class="unknown">unknown</b>`
              : html`<b>${formatDuration(ns)}</b> ${formatShare(ns / wallNs)}`
          }</li>`,
      )}</ul>`,
      untimed > 0 &&
        note(`The time of ${plural(untimed, 'untimed device task')} falls under the other parts.`),
      breakdown.approximate &&
        note('The parts are approximate: some times came too far out of order to be merged exactly.'),
    ],
  };
}

export function findingsSection({ findings, tasks }: Report): Section | undefined {
  if (tasks.total === 0 && findings.length === 0) return undefined;
  return {
    id: 'findings',
    title: 'Findings',
    aside: findings.length === 0 && html`<p>None of the patterns that Kernspan looks for was found.</p>`,
    body: findings.map(
      ({ title, evidence, site, advice }) =>
        html`<article><h3>${title}</h3>${facts([
          ['Evidence', shorten(evidence, 2000)],
          ['Site', site && html`<code>${shorten(formatSite(site))}</code>`],
          ['Try', advice],
        ])}</article>`,
    ),
  };
}

export function captureSection(report: Report): Section {
  const { latency, diagnostics } = report;
  return {
    id: 'capture',
    title: 'Capture',
    body: [
      facts([
        ...overviewFacts(report).map(
          ([label, text, tone]) => [label, shorten(text.replace(/; \* marks.*/, ''), 1000), tone] as const,
        ),
        ['Latency', latency && `from submission to start: ${spreadText(latency)}`],
        [
          'Every task',
          html`Open <a href="https://ui.perfetto.dev" rel="noreferrer">ui.perfetto.dev</a> and drop the trace file on it. It is read in your browser, and not uploaded.`,
        ],
      ]),
      diagnostics.slice(0, MAX_DIAGNOSTICS).map(diagnostic),
      diagnostics.length > MAX_DIAGNOSTICS &&
        note(`And ${plural(diagnostics.length - MAX_DIAGNOSTICS, 'more diagnostic')}.`),
    ],
  };
}
