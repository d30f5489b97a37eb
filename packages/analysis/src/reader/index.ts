export type { TraceHeader } from './part';
export { type ReadHandlers, type ReadProgress, type ReadResult, readTrace } from './read';
export { type ReplayResult, replay } from './replay';
