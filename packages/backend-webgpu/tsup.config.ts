import { library } from '../../tooling/build/tsup';

// One file for each entry: every further file adds to a traced program's start-up.
export default library({ entry: ['src/index.ts', 'src/portable.ts'], splitting: false });
