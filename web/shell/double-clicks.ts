/** The second half of a double click must not press a button that the first half has brought under the pointer. */
export function guardDoubleClicks(signal: AbortSignal): void {
  const buttonOf = ({ target }: Event) => (target instanceof Element ? target.closest('button') : null);
  let first: Element | null = null;
  function onPress(event: MouseEvent) {
    if (event.detail === 1) first = buttonOf(event);
  }
  function onClick(event: MouseEvent) {
    const button = buttonOf(event);
    if (event.detail < 2 || !button || button === first) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener('mousedown', onPress, { capture: true, signal });
  addEventListener('click', onClick, { capture: true, signal });
}
