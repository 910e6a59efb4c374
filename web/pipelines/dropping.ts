import { type DragEvent, useState } from 'react';
import { useArranging } from './arranging.js';
import { type Gap, isWithin } from './steps.js';

/** Lets a dragged step be dropped on an element: at one gap over its upper half, and at another over its lower. */
export function useDropping(upper: Gap, lower?: Gap) {
  const { dragged, setDragged, move } = useArranging();
  const [half, setHalf] = useState<'upper' | 'lower'>();
  function onDrag(event: DragEvent) {
    const { top, height } = event.currentTarget.getBoundingClientRect();
    const gap = lower && event.clientY > top + height / 2 ? lower : upper;
    setHalf(undefined);
    if (!dragged || isWithin(gap.list, dragged.path)) return;
    event.preventDefault();
    if (event.type === 'dragover') setHalf(gap === upper ? 'upper' : 'lower');
    if (event.type !== 'drop') return;
    setDragged(undefined);
    move(dragged, gap);
  }
  return { 'data-drop': dragged && half, onDragOver: onDrag, onDragLeave: onDrag, onDrop: onDrag };
}
