import { type Command, InvalidArgumentError, Option } from 'commander';
import type { TaskList } from '../../index.js';
import { addImportFlagsWhere, importOptionsOf, parseParameter } from '../flags.js';
import { library } from '../load.js';
import { globalsOf, print } from '../output.js';
import { importReport } from '../reports/import.js';
import { table } from '../reports/layout.js';
import { withProgress } from '../run-command.js';
import { escapeControls, type Paint } from '../terminal.js';

const RECORD_FLAGS = ['--template', '--table', '--key', '--append', '--create', '--blanks', '--mode'];

type Settings = Record<string, unknown>;

/** `items.risk=…` sets `risk` inside `items`. */
function parseSetting(text: string, earlier: Settings = {}): Settings {
  if (text.startsWith('{')) {
    try {
      return { ...earlier, ...JSON.parse(text) };
    } catch {
      throw new InvalidArgumentError('Write it as NAME=VALUE, or as a JSON object.');
    }
  }
  const [[name, value] = []] = Object.entries(parseParameter(text));
  const [, outer, inner = ''] = /^([^.]+)\.(.+)$/s.exec(name ?? '') ?? [];
  if (outer === undefined) return { ...earlier, [name ?? '']: value };
  const known = Object.hasOwn(earlier, outer) && typeof earlier[outer] === 'object' ? earlier[outer] : {};
  return { ...earlier, [outer]: { ...known, [inner]: value } };
}

function tasksReport(result: TaskList | { lists: string[] }, paint: Paint): string[][] {
  if ('lists' in result)
    return [result.lists.length > 0 ? result.lists.map(escapeControls) : ['There are no task lists.']];
  const lines = table(
    ['task', 'status', ...result.questions],
    result.tasks.map(({ task, status, answers }) => [
      String(task),
      status,
      ...result.questions.map((question) => answers[question]?.slice(0, 60) ?? ''),
    ]),
    paint,
  );
  return [lines];
}

export function addRowsCommands(program: Command): void {
  const { inWorkspace, isJson, show } = globalsOf(program);

  addImportFlagsWhere(
    program
      .command('batch')
      .description('call a method for each row of a file, or each result of a query')
      .argument('[file]', 'a file, a URL, or - for standard input; none with --query')
      .requiredOption('--method <Class/Operation>', 'such as Message/Send, or one from a plugin')
      .option('--with <name=value>', "one of the method's settings; can be repeated", parseSetting)
      .option('--query <sql>', 'a SELECT whose results are the rows')
      .option('--plan', 'check every row, and call nothing'),
    ({ long = '' }) => !RECORD_FLAGS.includes(long),
  ).action(async (file: string | undefined, { method, with: settings, query, plan, ...flags }) => {
    const options = { ...importOptionsOf(flags), method, with: settings, query, plan, ...inWorkspace() };
    print(
      await withProgress(async (progress) => (await library()).batch(file, { ...options, ...progress })),
      isJson(),
      importReport,
    );
  });

  addImportFlagsWhere(
    program
      .command('tasks')
      .description('list the task lists or the tasks of one, or answer a task')
      .argument('[list]')
      .argument('[task]', "a task's number", Number)
      .addOption(new Option('--status <status>', 'list only such tasks').choices(['open', 'completed']))
      .option('--answer <question=answer>', 'answer a question of the task; can be repeated', parseParameter)
      .addOption(new Option('--complete', 'complete the task').conflicts('reopen'))
      .option('--reopen', 'open a completed task again'),
    ({ long }) => long === '--to',
  ).action(
    async (
      list: string | undefined,
      task: number | undefined,
      { to, status, answer, complete, reopen },
      command: Command,
    ) => {
      if (task === undefined && (answer || complete || reopen))
        command.error('error: name the task by its number, as in: lading tasks LIST 1 --complete');
      const { listTaskLists, listTasks, answerTask } = await library();
      const location = { ...inWorkspace(), to };
      const change = { answers: answer, status: complete ? 'completed' : reopen ? 'open' : undefined } as const;
      const result = await (list === undefined
        ? listTaskLists(location)
        : task === undefined
          ? listTasks(list, { ...location, status })
          : answerTask(list, task, { ...location, ...change }));
      show(result, tasksReport);
    },
  );
}
