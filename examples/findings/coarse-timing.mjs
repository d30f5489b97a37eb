// The clock is rounded to 65.5 µs, as browsers round it, and the kernel takes a fraction of one step.
process.env.DAWN_FLAG = 'enable-dawn-features=timestamp_quantization';
const { device, idle, kernel, submit } = await import('./gpu.mjs');

const touch = kernel('touch', 0);
for (let call = 0; call < 150; call++) submit(touch);
await idle();
device.destroy();
