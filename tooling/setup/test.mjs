import { CONDA_PACKAGES, DEBIAN_PACKAGES } from './requirements.mjs';
import { fail, must } from './shell.mjs';
import { build, install } from './steps.mjs';
import { installCondaPackage, installDebianPackages } from './system-packages.mjs';

function lacking(advice) {
  if (process.env.CI) fail(`The tests need more than this machine has. ${advice}`);
  console.error(`Some tests will be skipped. ${advice}`);
}

install();
if (process.platform === 'linux') {
  const command = installDebianPackages(DEBIAN_PACKAGES);
  if (command) lacking(`Run: ${command}`);
  const missing = Object.keys(CONDA_PACKAGES).filter((name) => !installCondaPackage(name));
  if (missing.length > 0)
    lacking(`Install micromamba, which fetches ${missing.join(', ')} from conda-forge.`);
}
build();
must('npm', ['run', '--silent', 'lint']);
must('npm', ['run', '--silent', 'typecheck']);
must('npm', ['run', '--silent', 'check:packages']);
must('vitest', ['run', ...process.argv.slice(2)]);
