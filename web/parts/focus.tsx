// Where the focus goes when the button that had it is gone.
import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';

export const focusTitle = () => document.querySelector('h1')?.focus({ preventScroll: true });

function takeIdleFocus(element: HTMLElement | null): void {
  if (document.activeElement?.matches('body, h1, :disabled')) element?.focus();
}

/** An answer that has just come. It leaves the focus with someone who has moved on. */
export function Arrival({ children }: { children: ReactNode }) {
  return (
    <Stack ref={takeIdleFocus} tabIndex={-1} gap="sm" style={{ outline: 'none' }}>
      {children}
    </Stack>
  );
}
