// Makes what it can of a half-built pipeline, so that the compiler can go through the steps that are sound.
import { dirname } from 'node:path';
import { z } from 'zod';
import { type LoadedPipeline, PIPELINES } from '../../../config/pipeline/load.js';
import { type Kind, type Pipeline, pipelineSchema, STEP_KINDS, type Step } from '../../../config/pipeline/schema.js';
import { type Path, schemaIssues } from '../../../config/schema-issues.js';
import type { Workspace } from '../../../config/workspace.js';
import { readYaml } from '../../../config/yaml-file.js';
import type { DraftProblem, SettingPath } from './answers.js';

type Settings = Record<string, unknown>;

export const LISTS: Partial<Record<Kind, string[]>> = { each: ['steps'], eachChild: ['steps'], if: ['then', 'else'] };
/** A wrong entry of these costs only itself. */
const SETS = ['fields', 'where', 'parents', 'params', 'input'];
const SOUND = [{ commit: 'any' }];

const isMap = (value: unknown): value is Settings =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function complaintsAbout(pipeline: unknown): { path: Path; message: string }[] {
  const { error } = pipelineSchema.safeParse(pipeline, { reportInput: true });
  return error ? schemaIssues(pipelineSchema, error) : [];
}

function drop(settings: Settings, [name, entry]: Path): boolean {
  const inner = settings[String(name)];
  const isEntry = SETS.includes(String(name)) && isMap(inner) && entry !== undefined;
  const [owner, key] = isEntry ? [inner, String(entry)] : [settings, String(name)];
  return Object.hasOwn(owner, key) && delete owner[key];
}

/** Takes the wrong settings out, and says whether what is left is sound. */
function mend(complain: () => Path[], remove: (path: Path) => boolean): boolean {
  for (let paths = complain(); paths.length > 0; paths = complain())
    if (!paths.map(remove).includes(true)) return false;
  return true;
}

export interface Salvaged {
  /** Its places have the setting's `path` too, which so comes with each problem that the compiler finds. */
  loaded: LoadedPipeline;
  /** The steps that lack something, and cannot be compiled. */
  unfinished: Set<Step>;
  complaints: DraftProblem[];
}

export async function salvage(workspace: Workspace, name: string): Promise<Salvaged> {
  const { path: file, shown } = PIPELINES.find(workspace, name);
  const written = await readYaml(file, shown, z.unknown());
  const locate = (path: Path) => ({ ...written.locate(path), path: path as SettingPath });
  const complaints = complaintsAbout(written.value).map(({ path, message }) => ({ ...locate(path), message }));
  const unfinished = new Set<Step>();

  function stepOf(given: unknown): Step {
    const kind = isMap(given) ? STEP_KINDS.find((each) => each in given) : undefined;
    const step: Settings = kind ? structuredClone(given as Settings) : {};
    // It keeps the place of what is no step, so that the paths of the later ones hold.
    const own = kind ?? 'commit';
    const isShort = typeof step[own] === 'string' && !LISTS[own];
    const settings = isMap(step[own]) ? step[own] : {};
    if (!isShort) step[own] = settings;
    const lists = (LISTS[own] ?? []).map((list) => [list, stepsOf(settings[list])] as const);
    for (const [list] of lists) settings[list] = SOUND;
    const complain = () => complaintsAbout({ steps: [step] }).map(({ path }) => path.slice(2));
    const isSound = mend(complain, (path) => (path[0] === own ? drop(settings, path.slice(1)) : drop(step, path)));
    for (const [list, steps] of lists) settings[list] = steps;
    if (!isSound) unfinished.add(step);
    return step;
  }
  const stepsOf = (given: unknown): Step[] => (Array.isArray(given) ? given.map(stepOf) : []);

  const whole = isMap(written.value) ? written.value : {};
  const settings = { ...whole, steps: SOUND };
  mend(
    () => complaintsAbout(settings).map(({ path }) => path),
    (path) => drop(settings, path),
  );
  const value = { ...settings, steps: stepsOf(whole.steps) } as Pipeline;
  return { loaded: { value, locate, folder: dirname(file) }, unfinished, complaints };
}
