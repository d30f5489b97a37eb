import { meaningful } from '../names';
import { type Kernel, NO_GROUPS, Pass, Work } from '../pass';
import { clearState, replayable, setBriefState, setState, stateOf } from '../patch';
import type { HookContext } from './context';
import type { TracedQuerySet } from './devices';
import { type Encoding, trackDebugGroups } from './encoders';
import { kernelOf } from './pipelines';
import type { Replay } from './split';

/** A pass encoder or a render bundle encoder. */
export class Recording {
  kernel: Kernel | undefined = undefined;
  /** With `detail=kernel`: the state to restore in the next native pass. */
  replay: Replay | undefined = undefined;

  constructor(
    readonly encoder: object,
    /** Undefined for a bundle. */
    readonly encoding: Encoding | undefined,
    public work: Work,
    public groups: readonly string[],
  ) {}
}

type Descriptor = Partial<GPURenderPassDescriptor>;

/** The queries that the tracer wants a pass to write. One that has the program's own is timed by those. */
export function queriesFor({ device }: Encoding, { probe }: Pass, theirs?: GPUComputePassTimestampWrites) {
  if (device.untimed) return undefined;
  if (!theirs) return device.timer.pool.reserve(probe);
  // A pass that writes only one end cannot be timed, but it can still overwrite another's value.
  const begin = theirs.beginningOfPassWriteIndex ?? theirs.endOfPassWriteIndex ?? -1;
  const end = theirs.endOfPassWriteIndex ?? begin;
  const querySet = stateOf<TracedQuerySet>(theirs.querySet);
  const page = querySet?.device === device ? querySet.page : undefined;
  probe.reason = 'timestamps_in_use';
  if (page && begin in page.writers && end in page.writers) Object.assign(probe, { page, begin, end });
  return undefined;
}

function clears({ colorAttachments, depthStencilAttachment: depth }: Descriptor): boolean {
  if (depth?.depthLoadOp === 'clear' || depth?.stencilLoadOp === 'clear') return true;
  return [...(colorAttachments ?? [])].some((color) => color?.loadOp === 'clear' || color?.resolveTarget);
}

export const planPass = ({ device, groups }: Encoding, kind: Pass['kind'], label: unknown): Pass =>
  new Pass(kind, new Work(label ? meaningful(label) : '', groups), device.bus.currentRegion());

export function openPass(encoding: Encoding, encoder: object, pass: Pass): void {
  encoding.locked = true;
  encoding.add(pass);
  setBriefState(encoder, new Recording(encoder, encoding, pass.work, encoding.groups));
}

export function endPass({ encoding, encoder }: Recording): void {
  if (encoding) encoding.locked = false;
  clearState(encoder);
}

/** Hooks render passes, render bundles, and the calls of compute passes that `hookLaunches` leaves. */
export function hookPasses({ patcher, prototype, names }: HookContext): void {
  const compute = prototype('ComputePassEncoder');
  const render = prototype('RenderPassEncoder');
  const bundles = prototype('RenderBundleEncoder');

  patcher.on(prototype('CommandEncoder'), 'beginRenderPass', {
    before(encoding: Encoding, args: [GPURenderPassDescriptor]) {
      if (!encoding.mayBeginPass()) return undefined;
      // The program's descriptor may be frozen, reused or inherit its members, so it is only read.
      const [given] = args;
      const {
        label,
        timestampWrites: theirs,
        depthStencilAttachment,
        occlusionQuerySet,
        maxDrawCount,
      } = given;
      const pass = planPass(encoding, 'render', label);
      const timestampWrites = queriesFor(encoding, pass, theirs) ?? theirs;
      const colorAttachments = [...given.colorAttachments];
      const rest = { depthStencilAttachment, occlusionQuerySet, maxDrawCount, colorAttachments };
      args[0] = { ...given, ...rest, label, timestampWrites };
      pass.clears = clears(rest);
      return pass;
    },
    after: (encoding, _, encoder, pass) => pass && openPass(encoding, encoder, pass),
  });

  patcher.on(prototype('Device'), 'createRenderBundleEncoder', {
    after: (_device, _args, encoder) =>
      setState(encoder, new Recording(encoder, undefined, new Work('', NO_GROUPS), NO_GROUPS)),
  });
  patcher.on(bundles, 'finish', { after: ({ work }: Recording, _, bundle) => setState(bundle, work) });
  patcher.on(render, 'executeBundles', {
    before: (_: Recording, args) => replayable(args, 0),
    after({ work, groups }, [list]) {
      for (const bundle of list as GPURenderBundle[]) {
        const held = stateOf<Work>(bundle);
        if (!held?.launches) continue;
        for (const kernel of held.kernels) work.add(kernel, groups, 0);
        work.add(undefined, groups, held.launches);
        work.indirect ||= held.indirect;
      }
    },
  });

  const launch = (owner: object | undefined, methods: string, indirect: boolean) =>
    patcher.on(owner, methods, {
      after({ work, kernel, groups }: Recording) {
        work.add(kernel, groups, 1);
        work.indirect ||= indirect;
      },
    });
  launch(compute, 'dispatchWorkgroupsIndirect', true);
  patcher.on(render, 'end', { after: endPass });
  trackDebugGroups(patcher, compute);

  for (const owner of [render, bundles]) {
    launch(owner, 'draw drawIndexed', false);
    launch(owner, 'drawIndirect drawIndexedIndirect multiDrawIndirect multiDrawIndexedIndirect', true);
    patcher.on(owner, 'setPipeline', {
      after(recording: Recording, args: [GPURenderPipeline]) {
        recording.kernel = kernelOf(args[0], names);
      },
    });
    trackDebugGroups(patcher, owner);
  }
}
