import { Text } from '@mantine/core';
import { Value } from '../../parts/grid.js';
import type { MappedValue } from './model.js';

export function Mapped({ of }: { of: MappedValue | undefined }) {
  if (!of) return null;
  if (of.value !== undefined) return <Value of={of.value} />;
  return (
    <Text span inherit className="value" c={of.error ? 'red' : 'dimmed'} fs={of.error ? undefined : 'italic'}>
      {of.error ?? of.note ?? 'blank'}
    </Text>
  );
}
