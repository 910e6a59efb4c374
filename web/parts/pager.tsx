import { Group, Pagination, Text } from '@mantine/core';
import { figure } from './wording.js';

const PAGE = 50;

/** The query for a page, counted from 1. */
export const pageQuery = (page: number, size = PAGE) => ({ offset: (page - 1) * size, limit: size });

interface Props {
  page: number;
  total: number;
  size?: number;
  onChange(page: number): void;
}

export function Pager({ page, total, size = PAGE, onChange }: Props) {
  if (total <= size && page === 1) return null;
  return (
    <Group justify="space-between">
      <Text size="sm" c="dimmed" role="status">
        {figure(Math.min((page - 1) * size + 1, total))} to {figure(Math.min(page * size, total))} of {figure(total)}
      </Text>
      <Pagination
        size="sm"
        value={page}
        total={Math.ceil(total / size)}
        onChange={onChange}
        getControlProps={(control) => ({ 'aria-label': `Go to the ${control} page` })}
        getItemProps={(number) => ({ 'aria-label': `Page ${number}` })}
      />
    </Group>
  );
}
