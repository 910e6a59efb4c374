import type { Workspace } from '../../config/workspace.js';
import type { IssueCollector } from '../../core/errors.js';
import { redacted } from '../../core/secrets.js';
import { Connections } from './connections.js';
import { Program } from './program.js';

/** Finds the mistakes of a pipeline, and of those that it calls, against the live targets. */
export async function checkPipeline(
  workspace: Workspace,
  name: string,
): Promise<Pick<IssueCollector, 'errors' | 'warnings'>> {
  const connections = new Connections(workspace);
  const program = new Program(connections);
  await program.issues.attempt(() => program.compile(name)).finally(() => connections.close());
  return { errors: redacted(program.issues.errors), warnings: redacted(program.issues.warnings) };
}
