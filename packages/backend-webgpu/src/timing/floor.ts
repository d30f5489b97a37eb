import type { Bus } from '@kernspan/core';
import { guarded } from './guard';
import { Probe } from './probe';
import type { PassTimer } from './timer';

const SAMPLES = 15;
const LEAST_WORK =
  '@group(0) @binding(0) var<storage, read_write> n: u32; @compute @workgroup_size(1) fn main() { n++; }';

/**
 * Times the least possible kernel, ahead of the program's work, and sets `timer.floor` to the median.
 * These passes also give the clock its first step and offset.
 */
export function measureFloor(device: GPUDevice, timer: PassTimer, bus: Bus): void {
  let submitted = 0;
  const durations: number[] = [];
  const probes = Array.from({ length: SAMPLES }, () => new Probe());
  void guarded(device, () => {
    const module = device.createShaderModule({ code: LEAST_WORK });
    const pipeline = device.createComputePipeline({
      layout: 'auto',
      compute: { module, entryPoint: 'main' },
    });
    const buffer = device.createBuffer({ size: 4, usage: 128 /* STORAGE */ });
    const entries = [{ binding: 0, resource: { buffer } }];
    const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    const encoder = device.createCommandEncoder();
    for (const probe of probes) {
      const pass = encoder.beginComputePass({ timestampWrites: timer.pool.reserve(probe) });
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(1);
      pass.end();
    }
    const commands = encoder.finish();
    submitted = bus.now();
    device.queue.submit([commands]);
  });
  for (const probe of probes) {
    probe.submitted = submitted;
    probe.listeners = [
      (timing) => {
        if (timing.status !== 'available' || durations.push(timing.end - timing.start) < SAMPLES) return;
        // A clock too coarse to show the floor gives a median of zero.
        timer.floor = durations.sort((a, b) => a - b)[SAMPLES >> 1] || undefined;
      },
    ];
    timer.add(probe);
  }
  void timer.read();
}
