export type * from './api';
export { HipError } from './errors';
export * from './hipdnn/constants';
export { ProfilingControlDescriptor } from './hipdnn/descriptor';
export { ProfilingTimer } from './hipdnn/timer';
export { type HipOptions, hip as default } from './plugin';
export { adoptStream, createStream } from './stream';
