/// <reference path="../../../tooling/build/inline.d.ts" />

import type { Report } from '@kernspan/analysis';
import script from './client/main.ts?inline';
import style from './client/style.css?inline';
import { chartData } from './page/chart-data';
import { html, json, trusted } from './page/html';
import { kernelSection } from './page/kernels';
import { otherSections, timelineSection } from './page/sections';
import { captureSection, findingsSection, notices, subtitle, wallTimeSection } from './page/summary';

export interface HtmlOptions {
  /** What the page is called: the trace's file name, say. */
  readonly title?: string | undefined;
}

// The page can load nothing and send nothing.
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

/** One HTML file that needs no other. It has a timeline if the report does. */
export function renderHtml(report: Report, { title = 'GPU trace' }: HtmlOptions = {}): string {
  const sections = [
    wallTimeSection(report),
    findingsSection(report),
    kernelSection(report),
    timelineSection(report),
    ...otherSections(report),
    captureSection(report),
  ].filter((section) => section !== undefined);

  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<link rel="icon" href="data:,">
<title>${title} · Kernspan</title>
<style>${trusted(style)}</style>
</head>
<body>
<header>
<div><h1><span>Kernspan</span> ${title}</h1><p>${subtitle(report)}</p></div>
<button type="button" id="theme">Light / dark</button>
<nav aria-label="Sections">${sections.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>
</header>
<main>
${notices(report)}
${sections.map(
  ({ id, title, aside, body }) => html`<section id="${id}" aria-labelledby="${id}-title">
<div class="heading"><h2 id="${id}-title">${title}</h2>${aside}</div>${body}</section>`,
)}
</main>
<script type="application/json" id="chart-data">${json(chartData(report))}</script>
<script>/*! Includes uPlot, copyright Leon Sorokin, MIT licence. */${trusted(script)}</script>
</body>
</html>
`.markup;
}
