export { type CompareOptions, compareRuns } from './compare';
export { formatComparison } from './format';
export type * from './types';
