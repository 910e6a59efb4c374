// What a new step starts with. These are only likely guesses, which the server then checks.
import type { StepKind } from '../api/types.js';
import { allSteps, type Gap, isWithin, loopAround, type StepList } from './steps.js';

export function starterOf(kind: StepKind, top: StepList, { list, index }: Gap): object {
  const all = allSteps(top);
  const place = [...list, index];
  const earlier = all.filter(({ path }) => {
    const last = path.length - 1;
    return isWithin(place, path.slice(0, last)) && Number(path[last]) < Number(place[last]);
  });
  const last = (wanted: StepKind) => earlier.findLast((step) => step.kind === wanted)?.settings.as;
  const record = loopAround(top, list)?.settings.as;
  const free = (word: string) => {
    const taken = all.map(({ settings }) => settings.as);
    let name = word;
    for (let n = 2; taken.includes(name); n++) name = `${word}${n}`;
    return name;
  };
  const starters: Partial<Record<StepKind, unknown>> = {
    search: { as: free('found') },
    each: { of: last('search'), as: free('record'), steps: [] },
    eachChild: { of: record, as: free('child'), steps: [] },
    prepare: { as: free('set') },
    add: { to: last('prepare') },
    commit: last('prepare'),
    fetch: { as: free('file') },
    import: { from: last('fetch') },
  };
  // Through JSON, a guess that could not be made is left out.
  return JSON.parse(JSON.stringify({ [kind]: starters[kind] ?? {} }));
}
