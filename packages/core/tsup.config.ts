import { library } from '../../tooling/build/tsup';

export default library({
  entry: { index: 'src/index.ts', wire: 'src/wire/index.ts', internal: 'src/internal.ts' },
});
