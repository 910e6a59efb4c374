// The connections of lading.yaml as the API shows them: with no user, password or key.

import { Workspace } from '../config/workspace.js';
import { LadingError } from '../core/errors.js';
import { counted } from '../core/wording.js';
import { addressOf } from '../history/address.js';
import { describe } from '../run/commands/describe.js';
import { type Refused, toRefused } from '../run/commands/with-history.js';

export interface ConnectionSummary {
  name: string;
  /** Such as postgres, salesforce, smtp or webhook. Null if its settings are invalid; a test gives the reason. */
  kind: string | null;
  target: string | null;
}

function summaryOf(workspace: Workspace, name: string): ConnectionSummary {
  const given = workspace.settings.value.connections?.[name];
  let [kind, target] = [typeof given === 'object' ? given.type : null, null] as (string | null)[];
  try {
    const connection = workspace.connection(name, '.');
    target = addressOf(connection) ?? null;
    kind ??= /^smtps?:/i.test(connection.url) ? 'smtp' : (target?.split(':')[0] ?? null);
  } catch (error) {
    if (!(error instanceof LadingError)) throw error;
  }
  return { name, kind: kind ?? null, target: target ?? null };
}

export function connectionsOf(workspace: Workspace): ConnectionSummary[] {
  return Object.keys(workspace.settings.value.connections ?? { main: '' }).map((name) => summaryOf(workspace, name));
}

/** Connects and signs in, without writing or sending anything. */
export async function testConnection(
  name: string,
): Promise<{ status: 'completed'; found: string; errors: [] } | Refused> {
  try {
    const workspace = await Workspace.open();
    const { kind } = summaryOf(workspace, name);
    if (kind === 'webhook')
      throw new LadingError('unsupported', 'A webhook cannot be tested without sending to it. Send it a message');
    if (kind === 'smtp') {
      const { url, folder } = workspace.connection(name, '.');
      await new (await import('../methods/messages/smtp.js')).Smtp(url, folder).testConnection();
      return { status: 'completed', found: 'a mail server', errors: [] };
    }
    const described = await describe(name);
    if (described.status !== 'completed') return described;
    return { status: 'completed', found: counted(described.tables?.length ?? 0, 'table'), errors: [] };
  } catch (error) {
    return toRefused(error);
  }
}
