// The template or pipeline that a request's path names.
import { z } from 'zod';
import { Workspace } from '../../config/workspace.js';
import type { YamlFolder } from '../../config/yaml-folder.js';
import type { Api, ApiRequest } from '../http/api.js';
import { Document } from './document.js';

export const draftBody = z.strictObject({
  text: z.string().optional().describe('YAML to try in place of the saved file.'),
});

export function documentsOf({ server: parts }: Api, shelf: YamlFolder) {
  const { workspace } = parts.history;

  /** Refuses a name that the shelf does not have. */
  const nameOf = (ask: ApiRequest<unknown>) => Document.requireName(workspace, shelf, ask.param('name'));

  /** The settings are read afresh, for `allowHosts`. Nothing yields between the reading of the file and `use`. */
  async function withDocument<T>(ask: ApiRequest<unknown>, use: (document: Document) => T | Promise<T>): Promise<T> {
    return use(new Document(await Workspace.open(workspace.folder), shelf, ask.param('name')));
  }

  return {
    nameOf,
    saved: (ask: ApiRequest<unknown>) => new Document(workspace, shelf, nameOf(ask)),
    save: (ask: ApiRequest<unknown, { text: string; version?: string }>) =>
      withDocument(ask, (document) => document.save(ask.body.text, ask.body.version)),
    /** `work` gets the path of the body's draft, or else of the saved file. */
    trying: (ask: ApiRequest<unknown, { text?: string }>, work: (path: string) => Promise<object>) =>
      withDocument(ask, (document) => document.withDraft(ask.body.text, work)),
  };
}
