import { Group, Text } from '@mantine/core';
import { IconArrowRight, IconGripVertical } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { Section } from '../../parts/page.js';
import type { Mapping } from './mapping.js';
import type { SourceColumn } from './model.js';
import { usePaneTools } from './pane-tools.js';

export const DRAGGED = 'application/x-lading-column';

interface Props {
  mapping: Mapping;
  title: string;
  /** Which of the sample's rows is shown. */
  at: number;
  whenEmpty: ReactNode;
}

export function SourcePane({ mapping: { columns = [], rows, isReadOnly, isUnsure }, title, at, whenEmpty }: Props) {
  const fedBy = ({ name }: SourceColumn) => rows.filter((row) => row.columns.includes(name)).map((row) => row.name);
  const isLinked = (column: SourceColumn) => fedBy(column).length > 0;
  const items = columns.map((column, id) => ({ ...column, id }));
  const { shown, tools } = usePaneTools<(typeof items)[number]>({ what: 'columns', items, isLinked });
  if (columns.length === 0) return <Section title={title}>{whenEmpty}</Section>;
  return (
    <Section title={title} about={`${columns.filter(isLinked).length} of ${columns.length} linked`}>
      {tools}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls has to be reached by keyboard */}
      <ul className="columns mantine-focus-auto" aria-label={title} tabIndex={0}>
        {shown.map((column) => (
          <li
            key={column.id}
            data-linked={isLinked(column) || undefined}
            draggable={!isReadOnly}
            onDragStart={({ dataTransfer }) => dataTransfer.setData(DRAGGED, column.name)}
          >
            {!isReadOnly && <IconGripVertical size={14} aria-hidden />}
            <div>
              <Group gap={6} justify="space-between">
                <Text size="sm" fw={600} className="value">
                  {column.name}
                </Text>
                <Text size="xs" c={isLinked(column) ? 'blue' : 'dimmed'} className="value">
                  {isLinked(column) && <IconArrowRight size={11} aria-label="feeds" role="img" />}{' '}
                  {fedBy(column).join(', ') ||
                    (column.elsewhere?.length ? `used in ${column.elsewhere.join(', ')}` : !isUnsure && 'not linked')}
                </Text>
              </Group>
              <Text size="xs" c="dimmed" className="value" lineClamp={2}>
                {column.values?.[at] === '' ? <i>blank</i> : column.values?.[at]}
                {column.note && <i> {column.note}</i>}
              </Text>
            </div>
          </li>
        ))}
      </ul>
      {shown.length === 0 && (
        <Text size="sm" c="dimmed">
          No column fits the filter.
        </Text>
      )}
    </Section>
  );
}
