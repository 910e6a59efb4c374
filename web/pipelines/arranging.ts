// What can be done to the blocks. Focus follows a step wherever it goes, and a screen reader is told.
import { createContext, use, useEffect, useState } from 'react';
import type { StepKind, StepSummary } from '../api/types.js';
import { useDraft } from '../editing/draft.js';
import type { Path } from '../editing/yaml/values.js';
import { wordsOf } from './kinds.js';
import { useOutline } from './outline.js';
import { starterOf } from './starters.js';
import { addStep, copyStep, moveStep, pathAfterMove, removeStep } from './step-edits.js';
import { type Gap, gapAt, idOf, isWithin, type Step, stepAt } from './steps.js';

export function useArrangingState(countsOf: (step: Step) => StepSummary | undefined) {
  const { edit } = useDraft();
  const { top } = useOutline();
  const [open, setOpen] = useState<string>();
  const [adding, setAdding] = useState<Gap>();
  const [dragged, setDragged] = useState<Step>();
  const [announcement, announce] = useState('');
  /** The first of these elements that can take the focus gets it. */
  const [wanted, focus] = useState<string[]>([]);
  useEffect(() => {
    const found = wanted.map((id) => document.getElementById(id));
    const element = found.find((each) => each && !each.matches(':disabled'));
    element?.closest('.block')?.querySelector(':scope > .block-forms')?.scrollIntoView({ block: 'nearest' });
    element?.focus();
  }, [wanted]);

  function show(path: Path) {
    setOpen(idOf(path));
    focus([idOf(path)]);
  }
  const near = ({ list, index }: Gap) => [idOf([...list, index]), idOf([...list, 'end'])];

  return {
    open,
    adding,
    dragged,
    announcement,
    countsOf,
    show,
    setDragged,
    toggle: ({ path }: Step) => setOpen(open === idOf(path) ? undefined : idOf(path)),
    startAdding: setAdding,
    stopAdding() {
      if (adding) focus(near(adding));
      setAdding(undefined);
    },
    add(kind: StepKind) {
      if (adding && edit(addStep(adding, starterOf(kind, top, adding)))) show([...adding.list, adding.index]);
      setAdding(undefined);
    },
    copy(step: Step) {
      const { list, index } = gapAt(step, 1);
      if (edit(copyStep(step.path))) show([...list, index]);
    },
    remove(step: Step) {
      if (!edit(removeStep(step.path))) return;
      setOpen(undefined);
      focus(near(gapAt(step)));
      announce(`Removed ${wordsOf(step).title}. Undo brings it back.`);
    },
    /** `button` is the one of the block that is to keep the focus. */
    move(step: Step, gap: Gap | undefined, button = '') {
      if (!gap || isWithin(gap.list, step.path) || !edit(moveStep(step.path, gap))) return;
      const path = pathAfterMove(step.path, gap);
      const around = stepAt(top, gap.list);
      const branch = around?.kind === 'if' ? `, under ${gap.list.at(-1) === 'else' ? 'Otherwise' : 'Then'}` : '';
      setOpen(open === idOf(step.path) ? idOf(path) : undefined);
      focus([idOf(path) + button, idOf(path)]);
      announce(
        `Moved to place ${Number(path.at(-1)) + 1} in ${around ? wordsOf(around).title : 'the pipeline'}${branch}.`,
      );
    },
  };
}

export type Arranging = ReturnType<typeof useArrangingState>;

export const ArrangingContext = createContext<Arranging | undefined>(undefined);

export function useArranging(): Arranging {
  const arranging = use(ArrangingContext);
  if (!arranging) throw new Error('The steps of a pipeline are needed around this part');
  return arranging;
}
