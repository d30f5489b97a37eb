import { TracedDevice } from '../device';
import { isUnobserved, setState, stateOf } from '../patch';
import { measureFloor } from '../timing/floor';
import { QueryPage } from '../timing/probe';
import type { HookContext } from './context';

const FEATURE = 'timestamp-query';

export interface TracedQuerySet {
  readonly device: TracedDevice;
  readonly page: QueryPage;
}

/** Makes `device.features` read as it would untraced. */
function hideFeature(device: GPUDevice): void {
  const real = device.features;
  const shown = new Set([...real].filter((feature) => feature !== FEATURE));
  const features = Object.create(Object.getPrototypeOf(real), { size: { value: shown.size } });
  for (const key of ['has', 'keys', 'values', 'entries', 'forEach', Symbol.iterator] as const) {
    if (key in real) Object.defineProperty(features, key, { value: shown[key].bind(shown) });
  }
  Object.defineProperty(device, 'features', { value: features, configurable: true });
}

// Apart from `open`, so that these listeners, which the implementation holds, do not keep the device alive.
function listen(device: GPUDevice, traced: WeakRef<TracedDevice>): void {
  device.addEventListener?.('uncapturederror', (event) => traced.deref()?.reportError(event.error, false));
  device.lost.then((info) => traced.deref()?.lose(info));
}

let opened = 0;
const instances = new WeakMap<GPUAdapter, GPU>();

/** Hooks a device's creation, end, errors and query sets. */
export function hookDevices(context: HookContext, onOpen: (device: TracedDevice) => void): void {
  const { bus, patcher, prototype, describer, perKernel } = context;
  const devices = prototype('Device');

  const open = async (device: GPUDevice, adapter: GPUAdapter, hide: boolean) => {
    const traced = new TracedDevice(bus, describer, device, adapter, `device ${++opened}`, perKernel);
    traced.hidesTimestamps = hide;
    if (hide) hideFeature(device);
    listen(device, new WeakRef(traced));
    if (!traced.untimed) {
      await traced.timer.pool.open();
      measureFloor(device, traced.timer, bus);
    }
    setState(device, traced);
    setState(device.queue, traced);
    onOpen(traced);
  };

  patcher.on(prototype(''), 'requestAdapter', {
    everyObject: true,
    after: (gpu: GPU, _, adapter: Promise<GPUAdapter | null>) =>
      adapter.then((found) => {
        if (found) instances.set(found, gpu);
        return found;
      }),
  });

  patcher.on(prototype('Adapter'), 'requestDevice', {
    everyObject: true,
    before(adapter: GPUAdapter, args: [GPUDeviceDescriptor?]) {
      const given = args[0] ?? {};
      const requiredFeatures = [...(given.requiredFeatures ?? [])];
      const hide = adapter.features.has(FEATURE) && !requiredFeatures.includes(FEATURE);
      if (hide) requiredFeatures.push(FEATURE);
      const { label, requiredLimits, defaultQueue } = given;
      args[0] = { ...given, label, requiredLimits, defaultQueue, requiredFeatures };
      return hide;
    },
    after: (adapter, _, request: Promise<GPUDevice>, hide) =>
      request.then(async (device) => {
        await open(device, adapter, hide).catch(patcher.onFault);
        return device;
      }),
  });

  patcher.on(devices, 'destroy', { before: (device: TracedDevice) => device.close('queue_destroyed') });

  patcher.on(devices, 'pushErrorScope', { after: (device: TracedDevice) => void device.errorScopes++ });
  patcher.on(devices, 'popErrorScope', {
    after(device: TracedDevice, _, popped: Promise<GPUError | null>) {
      device.errorScopes = Math.max(device.errorScopes - 1, 0);
      return popped.then((error) => {
        if (error) device.reportError(error, true);
        return error;
      });
    },
  });

  patcher.on(devices, 'createQuerySet', {
    before({ timer }: TracedDevice) {
      if (!timer.pool.crowding) return;
      timer.resolve();
      timer.pool.shrink();
    },
    after(device, _, querySet: GPUQuerySet) {
      if (querySet.type !== 'timestamp') return;
      device.timer.pool.countProgramSets(1);
      const page = new QueryPage(querySet, Math.min(querySet.count, 4096), true);
      setState(querySet, { device, page } satisfies TracedQuerySet);
    },
  });
  patcher.replace(devices, 'createQuerySet', (native) => {
    return function (...args) {
      const wanted = (args[0] as GPUQuerySetDescriptor | undefined)?.type;
      if (wanted !== 'timestamp' || isUnobserved() || !stateOf<TracedDevice>(this)?.hidesTimestamps) {
        return native.apply(this, args);
      }
      // What a device without the feature throws, in Dawn's words.
      throw new TypeError('invalid value for GPUQueryType');
    };
  });
  patcher.on(prototype('QuerySet'), 'destroy', {
    before({ device: { timer }, page }: TracedQuerySet) {
      if (page.unresolved.length > 0) timer.resolve();
      if (!page.destroyed) timer.pool.countProgramSets(-1);
      page.destroyed = true;
    },
  });
}
