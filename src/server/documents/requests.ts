// Opens the template or pipeline that a request's path names.
import { z } from 'zod';
import { Workspace } from '../../config/workspace.js';
import type { YamlFolder } from '../../config/yaml-folder.js';
import type { Api, ApiRequest } from '../http/api.js';
import { Document } from './document.js';

export const draftBody = z.strictObject({
  text: z.string().optional().describe('YAML to try in place of the saved file.'),
});

export function documentsOf({ server }: Api, folder: YamlFolder) {
  const { workspace } = server.history;

  /** Throws a 404 if the folder has no such name. */
  const nameOf = (request: ApiRequest<unknown>) => Document.requireName(workspace, folder, request.param('name'));

  /** The settings are read again, for `allowHosts`. Nothing is awaited between reading the file and calling `use`. */
  async function withDocument<T>(
    request: ApiRequest<unknown>,
    use: (document: Document) => T | Promise<T>,
  ): Promise<T> {
    return use(new Document(await Workspace.open(workspace.folder), folder, request.param('name')));
  }

  return {
    nameOf,
    saved: (request: ApiRequest<unknown>) => new Document(workspace, folder, nameOf(request)),
    save: (request: ApiRequest<unknown, { text: string; version?: string }>) =>
      withDocument(request, (document) => document.save(request.body.text, request.body.version)),
    /** `work` gets the path of the body's draft, or else of the saved file. */
    withDraft: (request: ApiRequest<unknown, { text?: string }>, work: (path: string) => Promise<object>) =>
      withDocument(request, (document) => document.withDraft(request.body.text, work)),
  };
}
