import { KernspanError, printable } from '@kernspan/core';
import { Command, CommanderError } from 'commander';
import { version } from '../package.json';
import { addBrowseCommand } from './commands/browse';
import { addDiffCommand } from './commands/diff';
import { addDoctorCommand } from './commands/doctor';
import { addNewCommand } from './commands/new';
import { addReplayCommand } from './commands/replay';
import { addReportCommand } from './commands/report';
import { addRunCommand } from './commands/run';

/** The exit status for a mistake in the command line, the configuration or an input file. */
const USAGE_ERROR = 2;

const program = new Command('kernspan')
  .description('Trace a GPU program without editing it, and learn which kernel is slow.')
  .version(version)
  .enablePositionalOptions()
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();

// Each command's module only declares it, and imports its work when it runs.
addRunCommand(program);
addBrowseCommand(program);
addReportCommand(program);
addDiffCommand(program);
addReplayCommand(program);
addDoctorCommand(program);
addNewCommand(program);

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : USAGE_ERROR;
  } else if (error instanceof KernspanError) {
    console.error('kernspan: %s', error.message.split('\n').map(printable).join('\n'));
    process.exitCode = USAGE_ERROR;
  } else {
    console.error('kernspan: internal error. Please report it, with this stack trace.\n', error);
    process.exitCode = 70;
  }
});
