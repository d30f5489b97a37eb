import { Argument, type Command } from 'commander';

export function addNewCommand(program: Command): void {
  program
    .command('new')
    .description('make a working, tested plugin package to start from')
    .addArgument(new Argument('<kind>', 'what to make').choices(['subscriber']))
    .argument('<dir>', 'a new or empty folder')
    .action(async (_kind: string, dir: string) => (await import('./scaffold')).newSubscriber(dir));
}
