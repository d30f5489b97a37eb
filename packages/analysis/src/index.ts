export type * from './report/types';
export type * from './summary/types';
export { formatBytes, formatDuration } from './text/units';
