// The template or pipeline that a request's path names.
import { z } from 'zod';
import type { Shelf } from '../config/shelf.js';
import { Workspace } from '../config/workspace.js';
import { Document } from './documents.js';
import type { Api, Ask } from './route.js';

export const draftBody = z.strictObject({
  text: z.string().optional().describe('YAML to try in place of the saved file.'),
});

export function shelved({ parts }: Api, shelf: Shelf) {
  const { workspace } = parts.history;

  /** Refuses a name that the shelf does not have. */
  const nameOf = (ask: Ask<unknown>) => Document.named(workspace, shelf, ask.param('name'));

  /** The settings are read afresh, for `allowHosts`. Nothing yields between the reading of the file and `use`. */
  async function withDocument<T>(ask: Ask<unknown>, use: (document: Document) => T | Promise<T>): Promise<T> {
    return use(new Document(await Workspace.open(workspace.folder), shelf, ask.param('name')));
  }

  return {
    nameOf,
    saved: (ask: Ask<unknown>) => new Document(workspace, shelf, nameOf(ask)),
    save: (ask: Ask<unknown, { text: string; version?: string }>) =>
      withDocument(ask, (document) => document.save(ask.body.text, ask.body.version)),
    /** `work` gets the path of the body's draft, or else of the saved file. */
    trying: (ask: Ask<unknown, { text?: string }>, work: (path: string) => Promise<object>) =>
      withDocument(ask, (document) => document.trying(ask.body.text, work)),
  };
}
