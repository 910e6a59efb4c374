import { dirname } from 'node:path';
import type { Workspace } from '../workspace.js';
import { type Located, readYaml } from '../yaml-file.js';
import { YamlFolder } from '../yaml-folder.js';
import { type Pipeline, pipelineSchema } from './schema.js';

export const PIPELINES = new YamlFolder('pipeline', 'Write one as pipelines/NAME.yaml');

export interface LoadedPipeline extends Located<Pipeline> {
  /** The folder that its paths are relative to. */
  folder: string;
}

export async function loadPipeline(workspace: Workspace, nameOrPath: string): Promise<LoadedPipeline> {
  const { path, shown } = PIPELINES.find(workspace, nameOrPath);
  return { ...(await readYaml(path, shown, pipelineSchema)), folder: dirname(path) };
}
