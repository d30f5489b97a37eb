// The calls that every launch makes. Each wrapper is spelled out, because those from `Patcher.on` share their type
// feedback, so V8 can specialise none of them. They keep its rules: the native method throws its own errors,
// and a fault of ours never reaches the program.
// biome-ignore-all lint/complexity/noArguments: it passes on the very count of arguments, and allocates nothing
import type { TracedDevice } from '../device';
import type { Pass } from '../pass';
import { type Method, rereadable, setBriefState, stateOf } from '../patch';
import type { HookContext } from './context';
import { Encoding } from './encoders';
import { endPass, openPass, planPass, queriesFor, type Recording } from './passes';
import { kernelOf } from './pipelines';
import { afterSubmit, beforeSubmit } from './queue';
import { byteCount, upload } from './resources';

/** `Function.prototype.apply`, typed to take `arguments`. */
type Native = { apply(target: unknown, args: IArguments | unknown[]): object };

export function hookLaunches({ bus, patcher, prototype, names }: HookContext): void {
  const { onFault } = patcher;
  const replace = (type: string, name: string, wrap: (native: Native) => (...args: never[]) => unknown) =>
    patcher.replace(prototype(type), name, wrap as unknown as (native: Method) => Method);

  replace('Device', 'createCommandEncoder', (native) => {
    return function (this: GPUDevice) {
      const encoder = native.apply(this, arguments) as GPUCommandEncoder;
      const device = patcher.watched<TracedDevice>(this);
      try {
        if (device) setBriefState(encoder, new Encoding(device, encoder));
      } catch (fault) {
        onFault(fault);
      }
      return encoder;
    };
  });

  replace('CommandEncoder', 'beginComputePass', (native) => {
    return function (this: GPUCommandEncoder, given?: GPUComputePassDescriptor) {
      const encoding = patcher.watched<Encoding>(this);
      if (!encoding?.mayBeginPass()) return native.apply(this, arguments);
      let pass: Pass;
      let descriptor = given;
      try {
        // The program's descriptor may be frozen, reused or inherit its members, so it is only read.
        const label = given?.label;
        pass = planPass(encoding, 'kernel', label);
        const timestampWrites = queriesFor(encoding, pass, given?.timestampWrites);
        if (timestampWrites) descriptor = given ? { ...given, label, timestampWrites } : { timestampWrites };
      } catch (fault) {
        return patcher.despite(fault, native.apply(this, arguments));
      }
      const encoder = native.apply(this, [descriptor]);
      try {
        openPass(encoding, encoder, pass);
      } catch (fault) {
        onFault(fault);
      }
      return encoder;
    };
  });

  replace('ComputePassEncoder', 'setPipeline', (native) => {
    return function (this: GPUComputePassEncoder, pipeline: GPUComputePipeline) {
      const result = native.apply(this, arguments);
      const recording = patcher.watched<Recording>(this);
      try {
        if (recording) recording.kernel = kernelOf(pipeline, names);
      } catch (fault) {
        onFault(fault);
      }
      return result;
    };
  });

  replace('ComputePassEncoder', 'dispatchWorkgroups', (native) => {
    return function (this: GPUComputePassEncoder, x: number, y?: number, z?: number) {
      const result = native.apply(this, arguments);
      const recording = patcher.watched<Recording>(this);
      try {
        recording?.work.addGrid(Number(x), Number(y ?? 1), Number(z ?? 1));
        recording?.work.add(recording.kernel, recording.groups, 1);
      } catch (fault) {
        onFault(fault);
      }
      return result;
    };
  });

  replace('ComputePassEncoder', 'end', (native) => {
    return function (this: GPUComputePassEncoder) {
      const result = native.apply(this, arguments);
      const recording = patcher.watched<Recording>(this);
      try {
        if (recording) endPass(recording);
      } catch (fault) {
        onFault(fault);
      }
      return result;
    };
  });

  replace('CommandEncoder', 'finish', (native) => {
    return function (this: GPUCommandEncoder) {
      const commandBuffer = native.apply(this, arguments);
      try {
        patcher.watched<Encoding>(this)?.finish(commandBuffer);
      } catch (fault) {
        onFault(fault);
      }
      return commandBuffer;
    };
  });

  replace('Queue', 'submit', (native) => {
    return function (this: GPUQueue, given: Iterable<GPUCommandBuffer>) {
      const device = patcher.watched<TracedDevice>(this);
      if (!device) return native.apply(this, arguments);
      let commandBuffers = given;
      try {
        commandBuffers = rereadable(given);
        beforeSubmit(device, commandBuffers);
      } catch (fault) {
        return patcher.despite(
          fault,
          native.apply(this, commandBuffers === given ? arguments : [commandBuffers]),
        );
      }
      const { errors } = device.timer;
      const time = bus.now();
      const result = native.apply(this, [commandBuffers]);
      try {
        afterSubmit(device, commandBuffers, time, errors);
      } catch (fault) {
        onFault(fault);
      }
      return result;
    };
  });

  replace('Queue', 'writeBuffer', (native) => {
    return function (
      this: GPUQueue,
      to: GPUBuffer,
      _: number,
      data: BufferSource,
      from?: number,
      size?: number,
    ) {
      const device = patcher.watched<TracedDevice>(this);
      const time = device ? bus.now() : 0;
      const result = native.apply(this, arguments);
      try {
        if (device) upload(device, 'writeBuffer', time, byteCount(data, from, size), stateOf(to));
      } catch (fault) {
        onFault(fault);
      }
      return result;
    };
  });
}
