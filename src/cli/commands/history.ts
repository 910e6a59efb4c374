import { once } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
import type { Refused, RowOutcome } from '../../index.js';
import { addImportFlagsWhere, importOptionsOf } from '../flags.js';
import { toJson } from '../remedies.js';
import { outcomeLine, runsReport, showReport, undoReport } from '../reports/history.js';
import { library, print, printOrFail, runCommand, withProgress } from '../run-command.js';
import type { Paint } from '../terminal.js';

function lineNumbers(text: string): number[] {
  if (/^\d+(?:, ?\d+)*$/.test(text)) return text.split(',').map(Number);
  throw new InvalidArgumentError('Give line numbers, as in 4,9.');
}

/** Most rows have no error, and plain `JSON.stringify` is quicker for them. */
const outcomeJson = (outcome: RowOutcome) => (outcome.error ? toJson(outcome) : JSON.stringify(outcome));

/** A run can have millions of rows, so they are written as they are read. */
async function stream(
  outcomes: AsyncIterable<RowOutcome>,
  textOf: (outcome: RowOutcome, isFirst: boolean) => string,
): Promise<void> {
  let [text, isFirst] = ['', true];
  for await (const outcome of outcomes) {
    text += textOf(outcome, isFirst);
    isFirst = false;
    if (text.length < 1 << 16) continue;
    if (process.stdout.destroyed) return;
    if (!process.stdout.write(text)) await once(process.stdout, 'drain').catch(() => {});
    text = '';
  }
  process.stdout.write(text);
}

/** Adds the commands that work on past runs. */
export function addHistoryCommands(program: Command): void {
  const place = () => ({ workspace: program.opts().workspace });
  const wantsJson = () => Boolean(program.opts().json);
  const flags = (command: Command, ...names: string[]) =>
    addImportFlagsWhere(command, ({ long = '' }) => names.includes(long));
  const onRun = (name: string, description: string) =>
    program.command(name).description(description).argument('<run>', "the run's id, or its start");
  const show = <Result extends object>(
    result: Result | Refused,
    forPeople: (result: Result, paint: Paint) => string[][],
  ) => printOrFail(result, wantsJson(), forPeople);

  flags(program.command('runs').description('list the latest runs'), '--to')
    .option('--limit <n>', 'how many (default: 50)', Number)
    .action(async (options) =>
      show(await (await library()).listRuns({ ...options, ...place() }), ({ runs }, paint) => runsReport(runs, paint)),
    );

  flags(onRun('show', 'show one run'), '--to')
    .option('--rows', "list each row's outcome")
    .option('--rejects <out>', 'write the failed rows as CSV, to mend and import again')
    .option('--file <out>', 'write the stored file')
    .action(async (id: string, options) => {
      const result = await (await library()).showRun(id, { ...options, ...place() });
      const written = [options.rejects, options.file].flatMap((path) =>
        path === undefined ? [] : [[`Wrote ${path}`]],
      );
      const report: typeof showReport = (run, paint) => [...showReport(run, paint), ...written];
      if (!('outcomes' in result) || !result.outcomes) return show(result, report);
      const { outcomes, ...run } = result;
      if (wantsJson()) {
        process.stdout.write(`${toJson(run, 2).slice(0, -2)},\n  "outcomes": [`);
        await stream(outcomes, (outcome, isFirst) => `${isFirst ? '' : ','}\n    ${outcomeJson(outcome)}`);
        process.stdout.write('\n  ]\n}\n');
      } else {
        show(run, report);
        await stream(outcomes, (outcome, isFirst) => `${isFirst ? '\n' : ''}${outcomeLine(outcome)}\n`);
      }
    });

  addImportFlagsWhere(
    onRun('retry', 'run the rows that are still failed, from the stored file'),
    ({ long = '' }) => !['--template', '--table', '--limit'].includes(long),
  )
    .option('--lines <4,9>', 'only these lines', lineNumbers)
    .action((id: string, options) => runCommand('retry', id, { ...importOptionsOf(options), ...place() }, wantsJson()));

  flags(onRun('undo', 'put back what a run changed'), '--to', '--lock-timeout')
    .option('--plan', 'show what it would do, and write nothing')
    .option('--force', "take --to for the run's database, although its address differs")
    .action(async (id: string, options) => {
      print(
        await withProgress(async (watch) => (await library()).undo(id, { ...options, ...place(), ...watch })),
        wantsJson(),
        undoReport,
      );
    });

  onRun('purge', "erase a run's stored file and values").action(async (id: string) =>
    show(await (await library()).purge(id, place()), ({ purged }) => [[`Purged ${purged.join(', ')}.`]]),
  );

  flags(program.command('setup').description("make Lading's own tables in a database"), '--to')
    .option('--sql', 'print the statements for an administrator, and make nothing')
    .action(async (options) => {
      const result = await (await library()).setUpTarget({ ...options, ...place() });
      show(result, ({ statements }) => [
        options.sql ? statements.map((sql) => `${sql};`) : ["Lading's tables are in place."],
      ]);
    });
}
