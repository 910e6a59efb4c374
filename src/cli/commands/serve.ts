import { type Command, Option } from 'commander';
import { counted } from '../../core/wording.js';
import type { Refused } from '../../index.js';
import type { TokenSummary } from '../../server/auth/tokens.js';
import { parseList } from '../flags.js';
import { table } from '../reports/layout.js';
import { printOrFail, stopSignal } from '../run-command.js';
import type { Paint } from '../terminal.js';

const tokens = () => import('../../server/auth/tokens.js');

function withWorkerFlags(command: Command): Command {
  return command
    .option('--queue <a,b>', 'work only these queues (default: all)', parseList)
    .option('--concurrency <n>', 'how many runs of each queue are done at once (default: 1)', Number)
    .option('--grace <time>', 'how long the work in hand has to finish after SIGTERM (default: 20s)');
}

function tokensTable(all: TokenSummary[], paint: Paint): string[][] {
  if (all.length === 0) return [['There are no tokens. Make one with: lading token create NAME --role importer']];
  const day = (instant: string | null) => instant?.slice(0, 10) ?? 'never';
  const lines = table(
    ['name', 'role', 'created', 'expires', 'id'],
    all.map(({ name, role, created, expires, id }) => [name, role, day(created), day(expires), id]),
    paint,
  );
  return [lines];
}

/** Adds the commands for running unattended. */
export function addServeCommands(program: Command): void {
  const place = () => ({ workspace: program.opts().workspace });
  const wantsJson = () => Boolean(program.opts().json);
  const show = <Result extends object>(
    result: Result | Refused,
    forPeople: (result: Result, paint: Paint) => string[][],
  ) => printOrFail(result, wantsJson(), forPeople);

  withWorkerFlags(program.command('worker').description('do queued runs, and start scheduled pipelines'))
    .option('--drain', 'stop once the queues are empty')
    .action(async (flags) => {
      const signal = stopSignal();
      const { work } = await import('../../automation/queue/work.js');
      show(await work({ ...flags, ...place(), signal }), ({ runs }) => [
        [flags.drain ? `Worked ${counted(runs.length, 'run')}.` : 'Stopped.'],
      ]);
    });

  withWorkerFlags(program.command('serve').description('serve the API, and keep the queues, schedules and watches'))
    .option('--port <n>', 'the port to listen on (default: 8080)', Number)
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--no-work', 'leave queues, schedules and watches to other processes')
    .action(async (flags) => {
      const signal = stopSignal();
      const { serve } = await import('../../server/serve.js');
      const onListening = ({ url, signIn }: { url: string; signIn?: string }) =>
        show({ status: 'running', url, signIn }, () => [
          [`Listening on ${url}`, ...(signIn ? [`Sign in: ${signIn}`] : [])],
        ]);
      const result = await serve({ ...flags, ...place(), signal, onListening });
      if (result.status === 'error') show(result, () => []);
    });

  program
    .command('cancel')
    .description('take a run out of its queue, or stop it on its worker or server')
    .argument('<run>', "the run's id, or its start")
    .action(async (id: string) => {
      const { cancelRun } = await import('../../automation/queue/cancel.js');
      show(await cancelRun(id, place()), ({ run, status, rows }) => [
        [
          status === 'error' && rows.imported === 0
            ? `Cancelled ${run}.`
            : `Run ${run} is ${status}. See what it did with: lading show ${run}`,
        ],
      ]);
    });

  const token = program.command('token').description("make, list and revoke the API's tokens");
  token
    .command('create')
    .description('make a token, and print it this once')
    .argument('[name]', 'what the history calls its user')
    .addOption(new Option('--role <role>', 'what it can do (default: viewer)').choices(['viewer', 'importer', 'admin']))
    .option('--expires <time>', 'how long it lasts, such as 90d (default: until it is revoked)')
    .action(async (name: string | undefined, flags) =>
      show(await (await tokens()).createToken({ name, ...flags, ...place() }), (made) => [
        [`Made the ${made.role} token ${made.name}. Keep it now, as it is not shown again:`],
        [made.token],
      ]),
    );
  token
    .command('list')
    .description('list the tokens, without their secrets')
    .action(async () =>
      show(await (await tokens()).listTokens(place()), (found, paint) => tokensTable(found.tokens, paint)),
    );
  token
    .command('revoke')
    .description('end a token at once')
    .argument('<name>', 'its name or its id')
    .action(async (name: string) =>
      show(await (await tokens()).revokeToken(name, place()), (ended) => [[`Revoked ${ended.name}.`]]),
    );
}
