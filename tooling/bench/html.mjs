// The HTML report of a million tasks: its size, and how quickly it answers in headless Chromium with no GPU.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ReportBuilder } from '@kernspan/analysis';
import { createBus, EVENT_TYPES, measured, setup } from '@kernspan/core';
import { renderHtml } from '@kernspan/viewer';
import { launchBrowser } from '../test-support/browser.mjs';
import { interleave, printCosts } from './harness.mjs';

const TASKS = 1e6;

async function reportOf(kernels) {
  const builder = new ReportBuilder({ timeline: true });
  const init = ({ on }) => {
    for (const type of EVENT_TYPES) on(type, (event) => builder.add(event));
  };
  const session = setup({ bus: createBus(), subscribers: [{ name: 'report', apiVersion: 1, init }] });
  const queue = session.bus.createQueue({ backend: 'bench', device: 'none', time: 0 });
  for (let index = 0; index < TASKS; index++) {
    const time = index * 50_000;
    const task = queue.begin(`kernel_${index % kernels}`, { onDevice: true, time });
    task.end(time + 2000);
    const start = time + 9000;
    const end = start + 5000 + ((index * 7919) % 30_001);
    task.settle(measured({ start, end, clock: 'bench', resolution: 32, uncertainty: 1000 }));
  }
  await session.finish();
  return builder.report();
}

/** In the page: milliseconds from an action until the frame after it has been drawn. */
async function timeAction(action) {
  const click = (selector) => document.querySelector(selector).click();
  const start = performance.now();
  if (action === 'zoom') for (const key of ['+', '0']) click(`#timeline [data-key="${key}"]`);
  if (action === 'sort') click('#kernels th:nth-child(3) button');
  if (action === 'search') {
    const input = document.querySelector('#search');
    input.value = input.value ? '' : '1';
    input.dispatchEvent(new Event('input'));
  }
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}

const folder = mkdtempSync(join(tmpdir(), 'kernspan-bench-'));
const browser = await launchBrowser();
try {
  for (const kernels of [40, 4000]) {
    const file = join(folder, `${kernels}.html`);
    const markup = Buffer.from(renderHtml(await reportOf(kernels)));
    writeFileSync(file, markup);
    console.log(
      `  ${TASKS} tasks of ${kernels} kernels: ${(markup.length / 1e6).toFixed(2)} MB; target under 10`,
    );
    const page = await browser.newPage();
    const open = async () => {
      await page.goto(pathToFileURL(file).href);
      await page.evaluate(timeAction, 'nothing');
      return page.evaluate(() => performance.now());
    };
    printCosts(await interleave({ open }, { rounds: 3, warmUp: 0 }), 'ms');
    const actions = ['zoom', 'sort', 'search'].map((action) => [
      action,
      () => page.evaluate(timeAction, action),
    ]);
    printCosts(await interleave(Object.fromEntries(actions), { rounds: 7 }), 'ms');
    await page.close();
  }
} finally {
  await browser.close();
  rmSync(folder, { recursive: true });
}
