import { inlineBundles } from '../../tooling/build/inline';
import { library } from '../../tooling/build/tsup';

export default library({ esbuildPlugins: [inlineBundles] });
