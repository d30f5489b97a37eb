import { library } from '../../tooling/build/tsup';

export default [
  library({ clean: false }),
  library({ entry: ['src/main.ts'], format: 'esm', dts: false, clean: false }),
];
