// A package's `build:native` script. Only a mistake in the sources fails it.
import { buildTargets, localFolder } from './targets.mjs';
import { compilesCpp17, systemToolchain } from './toolchain.mjs';

const skip = () => console.error('No working C++17 compiler was found, so native code was not built.');

const toolchain = systemToolchain();
try {
  if (toolchain) await buildTargets(toolchain, process.cwd(), localFolder(process.cwd()));
  else skip();
} catch (error) {
  if (compilesCpp17(toolchain)) {
    console.error(error.message);
    process.exitCode = 1;
  } else skip();
}
