import { Group, Text, Tooltip } from '@mantine/core';
import { useGet } from '../api/queries.js';
import { Empty, Loaded } from '../parts/loaded.js';
import { Section } from '../parts/page.js';
import { counted, figure } from '../parts/wording.js';
import './days-chart.css';

interface Day {
  day: string;
  runs: number;
  imported: number;
  failed: number;
}

const DAYS = 30;
const DAY = 86_400_000;
const names = new Intl.DateTimeFormat('en-GB', { day: 'numeric', month: 'short', timeZone: 'UTC' });
const nameOf = (day = '') => names.format(new Date(day));

interface Props {
  days: Day[];
  of: 'imported' | 'failed';
  colour: string;
  height: number;
}

/** Each has its own scale: beside a million rows, ten failures would not show. */
function Bars({ days, of, colour, height }: Props) {
  const most = Math.max(...days.map((day) => day[of]));
  const total = days.reduce((sum, day) => sum + day[of], 0);
  const spoken = days.flatMap((day) => (day[of] > 0 ? `${nameOf(day.day)}: ${figure(day[of])}` : []));
  return (
    <div>
      <Group justify="space-between">
        <Text size="sm" fw={600}>
          {counted(total, 'row')} {of}
        </Text>
        <Text size="xs" c="dimmed">
          {most > 0 && `most in a day: ${figure(most)}`}
        </Text>
      </Group>
      <div className="bars" style={{ height }} role="img" aria-label={`Rows ${of} by day. ${spoken.join('; ')}`}>
        {days.map((day) => (
          <Tooltip
            key={day.day}
            label={`${nameOf(day.day)}: ${counted(day.runs, 'run')}, ${figure(day.imported)} imported, ${figure(day.failed)} failed`}
          >
            <div>
              {day[of] > 0 && <div style={{ height: `max(3px, ${(day[of] / most) * 100}%)`, background: colour }} />}
            </div>
          </Tooltip>
        ))}
      </div>
    </div>
  );
}

export function DaysChart() {
  const span = Array.from({ length: DAYS }, (_, i) =>
    new Date(Date.now() - (DAYS - 1 - i) * DAY).toISOString().slice(0, 10),
  );
  const query = useGet<{ days: Day[] }>('/api/days', { since: span[0] }, { refetchInterval: 30_000 });
  return (
    <Section title={`The last ${DAYS} days`}>
      <Loaded query={query} what="the chart">
        {({ days: found }) => {
          if (found.length === 0)
            return <Empty title="Nothing ran in this time">Rows and failures will show here by day.</Empty>;
          const days = span.map(
            (day) => found.find((each) => each.day === day) ?? { day, runs: 0, imported: 0, failed: 0 },
          );
          return (
            <>
              <Bars days={days} of="imported" colour="var(--mantine-color-blue-6)" height={64} />
              <Bars days={days} of="failed" colour="var(--mantine-color-red-6)" height={32} />
              <Group justify="space-between" mt={-6} c="dimmed" fz="xs">
                <span>{nameOf(span[0])}</span>
                <span>{nameOf(span.at(-1))} (UTC)</span>
              </Group>
            </>
          );
        }}
      </Loaded>
    </Section>
  );
}
