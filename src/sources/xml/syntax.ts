// Parses XML along a path that starts below the root.
import { at } from '../../core/lists.js';
import type { Flattener } from '../tree/flattener.js';
import type { TreeSyntax } from '../tree/source.js';
import { Element } from './element.js';
import { type Listener, xmlParser } from './events.js';

function listenerFor(flattener: Flattener, trim: boolean): Listener {
  const stack: Element[] = [];
  /** How many elements at the bottom of the stack are on the path. */
  let onPath = 0;
  return {
    open(name, attributes, isNil) {
      const parent = stack.at(-1);
      const level = stack.length;
      if (parent && (level > onPath || level > flattener.rowLevel || !flattener.isStep(level - 1, name))) {
        stack.push(parent.child(name, attributes, isNil));
        return;
      }
      parent?.noteChild();
      onPath++;
      const schema = at(flattener.structure.schemas, level);
      stack.push(
        new Element(name, schema, level === flattener.rowLevel ? [] : flattener.open(), schema.root, attributes, isNil),
      );
    },
    isInRow: () => onPath > flattener.rowLevel,
    text: (text) => stack.at(-1)?.addText(text),
    close() {
      const element = stack.pop() as Element;
      element.close(trim);
      if (stack.length >= onPath) {
        if (element.repeats && onPath > flattener.rowLevel)
          flattener.structure.lists.add(`${at(stack, onPath - 1).name}.${element.member.name}`);
        return;
      }
      if (stack.length === 0 && element.hasText && !element.hasChildren && flattener.rowLevel > 0)
        flattener.structure.firstError = `<${element.name}> holds only a text. Check where it came from`;
      if (--onPath < flattener.rowLevel) return flattener.close();
      flattener.row(element.values, element.name);
    },
  };
}

export function xmlSyntax(trim: boolean): TreeSyntax {
  return {
    levels: 2,
    parser: (file, flattener) => xmlParser(file, listenerFor(flattener, trim)),
  };
}
