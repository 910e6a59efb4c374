import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { patternOf, rhythmOf, scheduleInWords } from '../../web/pipelines/schedule-words.js';
import { addStep, moveStep, removeStep } from '../../web/pipelines/step-edits.js';
import { allSteps, type Direction, movesOf, stepsOf } from '../../web/pipelines/steps.js';

const TEXT = `# The whole
steps:
  # About the first
  - commit: first # beside it
  # About the loop
  - each:
      of: found
      steps:
        # About the inner one
        - commit: inner
  # About the branch
  - if:
      when: x
      then:
        - commit: then
`;

function moved(text: string, set: string, ...directions: Direction[]): string {
  return directions.reduce((before, direction) => {
    const document = parseDocument(before);
    const top = stepsOf(document.toJS());
    const step = allSteps(top).find(({ settings }) => settings.set === set);
    const gap = step && movesOf(top, step)[direction];
    if (!step || !gap) throw new Error(`${set} cannot move ${direction}`);
    const path = moveStep(document, step.path, gap);
    expect(document.getIn([...path, 'commit'])).toBe(set);
    return String(document);
  }, text);
}

test('a step takes its comments into and out of loops and branches', () => {
  expect(moved(TEXT, 'first', 'in')).toContain(`steps:
  # About the loop
  - each:
      of: found
      steps:
        # About the first
        - commit: first # beside it
        # About the inner one
`);
  expect(moved(TEXT, 'first', 'in', 'up')).toBe(TEXT);
  expect(moved(TEXT, 'inner', 'out')).toContain(
    '      steps: []\n  # About the inner one\n  - commit: inner\n  # About the branch',
  );
  expect(moved(TEXT, 'inner', 'out', 'in')).toBe(TEXT);
  expect(moved(TEXT, 'first', 'down', 'down', 'in', 'down')).toContain('      else:\n        # About the first\n');
  expect(moved(TEXT, 'first', 'down', 'down', 'in', 'down', 'down', 'up', 'up')).toBe(TEXT);
});

test('steps are added to an empty or a one-line list, and removed with their comments', () => {
  const empty = parseDocument('');
  addStep(empty, { list: ['steps'], index: 0 }, { commit: 'a' });
  expect(String(empty)).toBe('steps:\n  - commit: a\n');
  const inline = moved('steps:\n  # Why\n  - commit: a\n  - each: {of: x, steps: [{commit: b}]}\n', 'a', 'in');
  expect(inline).toContain('      steps:\n        # Why\n        - commit: a\n');
  const document = parseDocument(TEXT);
  removeStep(document, ['steps', 0]);
  expect(String(document)).toBe(TEXT.replace(/ {2}# About the first\n.*\n/, ''));
  expect(moveStep(document, ['steps', 0], { list: ['steps', 0, 'each', 'steps'], index: 0 })).toEqual(['steps', 0]);
});

test('a schedule is put in words only where they say the same', () => {
  expect(scheduleInWords('30 6 * * 1-5', 'Europe/Paris')).toBe('Monday to Friday at 06:30 (Europe/Paris)');
  for (const pattern of ['*/7 * * * *', '0 6 1 * 1', '0 0 6 * * *']) expect(rhythmOf(pattern)).toBeUndefined();
  for (const pattern of ['*/5 * * * *', '5 * * * *', '0 6 * * 0', '0 6 28 * *']) {
    const rhythm = rhythmOf(pattern);
    expect(rhythm && patternOf(rhythm)).toBe(pattern);
  }
});
