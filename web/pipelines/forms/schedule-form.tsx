import { NativeSelect, TextInput } from '@mantine/core';
import { useState } from 'react';
import { useDraft } from '../../editing/draft.js';
import { BELOW, Inputs, TextSetting, ZONES } from '../../editing/inputs.js';
import { textOf } from '../../editing/yaml/values.js';
import { Section } from '../../parts/page.js';
import {
  DAYS,
  MINUTES,
  patternOf,
  type Recurrence,
  recurrenceOf,
  scheduleInWords,
  timeOf,
  USUAL,
} from '../schedule-words.js';

const REPEATS = {
  never: 'Never',
  minutes: 'Every few minutes',
  hour: 'Every hour',
  day: 'Every day',
  weekday: 'Monday to Friday',
  week: 'Every week',
  month: 'Every month',
  other: 'By a cron pattern',
};

const upTo = (count: number, first = 0) => Array.from({ length: count }, (_, i) => i + first);

export function ScheduleForm({ error }: { error(setting: string): string | undefined }) {
  const { get, set, isReadOnly, isDirty } = useDraft();
  const [isByPattern, setByPattern] = useState(false);
  const pattern = textOf(get(['schedule']));
  const recurrence = isByPattern ? undefined : recurrenceOf(pattern);
  const repeat = recurrence?.every ?? (pattern || isByPattern ? 'other' : 'never');
  const change = (parts: Partial<Recurrence>) => set(['schedule'], patternOf({ ...USUAL, ...recurrence, ...parts }));
  const choice = (part: Exclude<keyof Recurrence, 'every'>, label: string, numbers: number[], description?: string) => (
    <NativeSelect
      {...BELOW}
      label={label}
      description={description}
      disabled={isReadOnly}
      data={numbers.map((n) => ({ value: String(n), label: (part === 'weekday' && DAYS[n]) || String(n) }))}
      value={String(recurrence?.[part])}
      onChange={({ target }) => change({ [part]: Number(target.value) })}
    />
  );
  const words =
    pattern &&
    `${scheduleInWords(pattern, textOf(get(['timezone'])) || undefined)}${isDirty ? ', once it is saved' : ''}.`;
  return (
    <Section title="Schedule" about={words || 'It has none.'}>
      <Inputs>
        <NativeSelect
          label="Repeat"
          disabled={isReadOnly}
          data={Object.entries(REPEATS).map(([value, label]) => ({ value, label }))}
          value={repeat}
          onChange={({ target: { value } }) => {
            setByPattern(value === 'other');
            if (value === 'never') set(['schedule'], undefined);
            else if (value !== 'other') change({ every: value as Recurrence['every'] });
          }}
        />
        {repeat === 'minutes' && choice('minutes', 'Minutes between runs', MINUTES)}
        {repeat === 'hour' && choice('minute', 'Minutes past the hour', upTo(60))}
        {repeat === 'week' && choice('weekday', 'Day of the week', [...upTo(6, 1), 0])}
        {repeat === 'month' &&
          choice('day', 'Day of the month', upTo(31, 1), 'A month that lacks the day is left out.')}
        {recurrence && repeat !== 'minutes' && repeat !== 'hour' && (
          <TextInput
            type="time"
            label="Time of day"
            readOnly={isReadOnly}
            value={timeOf(recurrence)}
            onChange={({ target: { value } }) =>
              value && change({ hour: Number(value.slice(0, 2)), minute: Number(value.slice(3, 5)) })
            }
          />
        )}
        {repeat === 'other' && (
          <div onFocusCapture={() => setByPattern(true)}>
            <TextSetting
              path={['schedule']}
              label="Cron pattern"
              description="Minute, hour, day, month and weekday, as in 0 6 * * 1-5."
              error={error('schedule')}
            />
          </div>
        )}
        <TextSetting
          path={['timezone']}
          label="Time zone"
          placeholder="UTC"
          description="Of the schedule, and of dates in formulas."
          suggestions={ZONES}
          error={error('timezone')}
        />
      </Inputs>
    </Section>
  );
}
