import { readdirSync } from 'node:fs';
import { type Browser, type LaunchOptions, launch } from './launch';
import { within } from './timeout';

const PROBE_TIMEOUT_MS = 15_000;

// Besides turning WebGPU on where it is not yet the default, this stops the rounding of timestamps.
const WEBGPU = '--enable-unsafe-webgpu';

// Without Vulkan for the compositor too, drawing to a canvas loses the device.
const SWIFTSHADER = [
  WEBGPU,
  '--use-webgpu-adapter=swiftshader',
  '--use-angle=swiftshader',
  ...(process.platform === 'linux' ? ['--enable-features=Vulkan', '--use-vulkan=swiftshader'] : []),
];

function hardwareFlags(headless: boolean): string[] {
  if (process.platform !== 'linux') return [WEBGPU, '--enable-gpu'];
  const offscreen = headless ? ['--use-angle=vulkan', '--disable-vulkan-surface'] : [];
  return [WEBGPU, '--enable-gpu', '--enable-features=Vulkan', ...offscreen];
}

/** False only where it is certain, which saves starting the browser twice. */
function mayHaveGpu(): boolean {
  if (process.platform !== 'linux') return true;
  try {
    return readdirSync('/dev').some((name) => /^(dri|dxg|nvidia|mali|kgsl)/.test(name));
  } catch {
    return true;
  }
}

async function hasHardwareAdapter({ client }: Browser): Promise<boolean> {
  const { targetId } = await client.send('Target.createTarget', { url: 'about:blank' });
  const { sessionId } = await client.send('Target.attachToTarget', { targetId, flatten: true });
  // WebGPU needs a secure context, which a blank page is not.
  await client.send('Page.navigate', { url: 'chrome://version' }, sessionId);
  const expression = `navigator.gpu.requestAdapter().then((adapter) =>
    adapter !== null && !(adapter.info?.isFallbackAdapter ?? adapter.isFallbackAdapter))`;
  const { result } = await client.send('Runtime.evaluate', { expression, awaitPromise: true }, sessionId);
  await client.send('Target.closeTarget', { targetId });
  return result.value === true;
}

/** Starts the browser on the GPU if it can use one, and on SwiftShader otherwise. */
export async function launchWithAdapter(
  options: LaunchOptions,
  tryHardware = mayHaveGpu(),
): Promise<{ browser: Browser; software: boolean }> {
  if (tryHardware) {
    const browser = await launch({
      ...options,
      flags: [...hardwareFlags(options.headless), ...options.flags],
    });
    const found = await within(PROBE_TIMEOUT_MS, hasHardwareAdapter(browser)).catch(() => false);
    if (found) return { browser, software: false };
    await browser.close();
  }
  return { browser: await launch({ ...options, flags: [...SWIFTSHADER, ...options.flags] }), software: true };
}
