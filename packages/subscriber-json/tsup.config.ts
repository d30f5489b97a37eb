import { library } from '../../tooling/build/tsup';

// Without shared chunks, each entry is one file, which loads fastest.
export default library({ entry: ['src/index.ts', 'src/portable.ts', 'src/internal.ts'], splitting: false });
