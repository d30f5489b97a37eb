const REACH: Readonly<Record<string, string>> = {
  webgpu: 'WebGPU in Node (the "webgpu" package)',
  cuda: 'CUDA',
  hip: 'HIP on an AMD GPU',
  metal: 'Metal in Node on a Mac',
};

/** What to tell someone whose run held no GPU work. */
export function whyNoWork(backends: readonly string[]): string {
  const known = Object.keys(REACH);
  const watched = known.filter((name) => backends.includes(name)).map((name) => REACH[name]);
  const off = known.filter((name) => !backends.includes(name));
  return [
    `No GPU work was seen.${watched.length > 0 ? ` Kernspan watched for ${watched.join(', ')}.` : ''}`,
    '  - The program may have found no GPU, or ended before using it. To check: kernspan doctor',
    ...off.map((name) => `  - For ${REACH[name]}, add --backend ${name}`),
    '  - For a web page, use: kernspan browse URL',
    '  - A process or worker that is started with a cleared environment is not traced.',
  ].join('\n');
}
