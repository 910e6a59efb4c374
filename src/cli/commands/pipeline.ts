import { readFileSync } from 'node:fs';
import { type Command, InvalidArgumentError } from 'commander';
import { messageOf } from '../../core/errors.js';
import { library } from '../load.js';
import { print } from '../output.js';
import { pipelineReport } from '../reports/pipeline.js';
import { withProgress } from '../run-command.js';

function inputOf(written: string): string {
  try {
    return written.startsWith('@') ? readFileSync(written.slice(1), 'utf8').trim() : written;
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

export function addPipelineCommand(program: Command): void {
  program
    .command('run')
    .description('check a pipeline, and run it')
    .argument('<pipeline>', 'pipelines/NAME.yaml, or a path')
    .option('--input <json>', 'what the steps see as "trigger", or @FILE', inputOf)
    .option('--plan', 'show what it would do, and write nothing')
    .option('--limit <n>', 'find at most n records in each search', Number)
    .action(async (name: string, flags) => {
      const { workspace, json = false } = program.opts();
      print(
        await withProgress(async (progress) =>
          (await library()).runPipeline(name, { ...flags, ...progress, workspace }),
        ),
        json,
        pipelineReport,
      );
    });
}
