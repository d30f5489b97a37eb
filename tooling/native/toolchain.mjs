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

/**
 * Links the C++ library in, where the system has a static one. For preloaded libraries: they would otherwise load the
 * system's copy first, and break a program that brings a newer one, as conda's do.
 */
export function ownRuntimeFlags({ command }) {
  const args = [...command.slice(1), '-print-file-name=libstdc++.a'];
  const { stdout } = spawnSync(command[0], args, { encoding: 'utf8' });
  return stdout?.startsWith('/') ? ['-static-libstdc++', '-static-libgcc'] : [];
}
