import { spawnSync } from 'node:child_process';

const PROBE = '#include <mutex>\n#include <optional>\nstd::optional<std::mutex> probe;\n';

/** The system's C++ compiler (`CXX`, else `c++`), or undefined where there is none. */
export function systemToolchain() {
  if (process.platform === 'win32') return undefined;
  const command = (process.env.CXX?.trim() || 'c++').split(/\s+/);
  const { status, stdout } = spawnSync(command[0], [...command.slice(1), '--version'], { encoding: 'utf8' });
  if (status !== 0) return undefined;
  const { platform, arch } = process;
  return { command, platform, arch, identity: `${platform}-${arch} ${stdout.split('\n')[0]}` };
}

/** Tells a compiler that cannot build anything (no standard library, no C++17) from a mistake in our sources. */
export function compilesCpp17({ command }) {
  const args = [...command.slice(1), '-std=c++17', '-fsyntax-only', '-x', 'c++', '-'];
  return spawnSync(command[0], args, { input: PROBE }).status === 0;
}
