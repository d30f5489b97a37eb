import { library } from '../../tooling/build/tsup';

export default [
  library({ shims: true, clean: false }),
  library({ entry: { sender: 'src/sender/main.ts' }, format: 'cjs', dts: false, clean: false }),
];
