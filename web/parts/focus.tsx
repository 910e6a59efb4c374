// Where the focus goes when the button that had it is gone.
import { Stack } from '@mantine/core';
import { type ReactNode, useEffect, useState } from 'react';

export const focusTitle = () => document.querySelector('h1')?.focus({ preventScroll: true });

function takeIdleFocus(element: HTMLElement | null): void {
  if (document.activeElement?.matches('body, h1, :disabled')) element?.focus();
}

/** Takes the focus for a result that has just arrived, unless the user has moved on. */
export function Arrival({ children }: { children: ReactNode }) {
  return (
    <Stack ref={takeIdleFocus} tabIndex={-1} gap="sm" style={{ outline: 'none' }}>
      {children}
    </Stack>
  );
}

/** Gives the focus back to what opened a dialog. Mantine's own way needs one that stays rendered while it is closed. */
export function useFocusBack(): void {
  const [opener] = useState(document.activeElement);
  useEffect(() => () => (opener?.isConnected ? (opener as HTMLElement).focus() : focusTitle()), [opener]);
}
