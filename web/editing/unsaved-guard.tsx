import { Text } from '@mantine/core';
import { useEffect, useState } from 'react';
import { Confirm } from '../parts/confirm.js';
import { holdLeaving, watchBack } from '../shell/leaving.js';

let isLetThrough = false;

/** For going elsewhere when the draft has no more use, as after its file is deleted. */
export function unguarded(go: () => void): void {
  isLetThrough = true;
  go();
  isLetThrough = false;
}

/** Asks before the page is left, for as long as it is rendered. The router has no way to hold a navigation. */
export function UnsavedGuard() {
  const [held, setHeld] = useState<{ go(): void }>();
  useEffect(() => {
    const stop = new AbortController();
    const { pushState } = history;
    const { pathname, href } = location;
    const hold = (go: () => void) =>
      setHeld({
        go() {
          stop.abort();
          go();
        },
      });
    history.pushState = (...given) => {
      const go = () => pushState.apply(history, given);
      if (isLetThrough || new URL(given[2] ?? '', location.href).pathname === pathname) go();
      else hold(go);
    };
    const onBack = (event: Event) => {
      if (location.pathname === pathname) return;
      event.stopImmediatePropagation();
      pushState.call(history, null, '', href);
      hold(() => history.back());
    };
    watchBack(onBack);
    addEventListener('beforeunload', (event) => event.preventDefault(), { signal: stop.signal });
    holdLeaving(hold);
    stop.signal.onabort = () => {
      history.pushState = pushState;
      holdLeaving(undefined);
      watchBack(undefined);
    };
    return () => stop.abort();
  }, []);
  if (!held) return null;
  return (
    <Confirm
      title="Leave without saving?"
      action="Discard changes"
      isDanger
      onConfirm={held.go}
      onClose={() => setHeld(undefined)}
    >
      <Text size="sm">Your changes are not saved, and will be lost.</Text>
    </Confirm>
  );
}
