/** fast-check settings for a fuzzer: short and fixed in the tests, long and reseeded under `npm run stress`. */
export const fuzzing = (numRuns) => ({
  seed: Number(process.env.FUZZ_SEED ?? 1),
  numRuns: numRuns * Number(process.env.FUZZ_SCALE ?? 1),
});
