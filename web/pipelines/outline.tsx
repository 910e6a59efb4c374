// The server's view of the draft: what is in scope at each step, and the mistakes. It stands for the usual check.
import { useDebouncedValue } from '@mantine/hooks';
import { createContext, type ReactNode, use, useMemo, useState } from 'react';
import type { DraftProblem, PipelineOutline, Problem, StepOutline } from '../api/answers.js';
import { CheckContext, checkOf, useTried } from '../editing/check.js';
import { useDraft } from '../editing/draft.js';
import { inFormWords } from './form-words.js';
import { idOf, type Step, type StepList, stepAt, stepsOf } from './steps.js';
import { isJson } from './trial.js';

export const PAUSE = 400;

/** A draft that is refused has only errors. */
type Answer = Partial<PipelineOutline> & Pick<PipelineOutline, 'errors'>;

interface Outline extends Partial<PipelineOutline> {
  top: StepList;
  isStale: boolean;
  /** What stands for the trigger, as it is typed, and once it is JSON. */
  input: string;
  soundInput: string | undefined;
  setInput(input: string): void;
}

const OutlineContext = createContext<Outline | undefined>(undefined);

export function Outlined({ children }: { children: ReactNode }) {
  const draft = useDraft();
  const [input, setInput] = useState('');
  const [soundInput] = useDebouncedValue(isJson(input) ? input : undefined, PAUSE);
  const tried = useTried<Answer>(draft, 'outline', PAUSE, { input: soundInput });
  const { isStale } = tried;
  const data = useMemo(() => tried.data && { ...tried.data, errors: tried.data.errors.map(inFormWords) }, [tried.data]);
  return (
    <CheckContext value={checkOf({ ...tried, data })}>
      <OutlineContext value={{ ...data, top: stepsOf(draft.get([])), isStale, input, soundInput, setInput }}>
        {children}
      </OutlineContext>
    </CheckContext>
  );
}

export function useOutline(): Outline {
  const outline = use(OutlineContext);
  if (!outline) throw new Error('A pipeline editor is needed around this part');
  return outline;
}

/** Empty until the server has answered, and for those who may not ask it. */
export function useScope({ path, kind }: Step): Partial<StepOutline> & { names: string[] } {
  const found = useOutline().steps?.find((each) => each.kind === kind && idOf(each.path) === idOf(path));
  const records = found?.records.toReversed() ?? [];
  return { ...found, names: records.flatMap(({ fields }) => fields.map(({ name }) => name)) };
}

/** Picks the problems of a step itself, and not those of the steps inside it. */
export function useOwnProblems(step: Step): (problem: Problem) => boolean {
  const { top } = useOutline();
  return ({ path }: DraftProblem) => path !== undefined && stepAt(top, path) === step;
}
