import type { Dialect } from '../../session.js';
import { isInstant, LONG_TYPE, SIZED_TYPE, valueText } from './types.js';

/** A long value is hashed separately first, because a text longer than a packet would become null. */
export const fingerprint: Dialect['fingerprint'] = (values) => {
  // CONCAT_WS skips nulls, so each value is preceded by its length, or by a null flag if it cannot contain a comma.
  const parts = values.map(([value, column]) => {
    if (LONG_TYPE.test(column.workType) || /^(?:json|geometry)/.test(column.workType))
      return `IFNULL(SHA1(${value}), '')`;
    if (isInstant(column) || column.type.kind === 'float') return `IFNULL(${valueText(value, column)}, '')`;
    if (/^(?:integer|decimal|date|datetime|time)$/.test(column.type.kind) && !column.needsWorkTable)
      return `ISNULL(${value}), ${value}`;
    // Cast to bytes, because the columns' character sets may be incompatible.
    const text = SIZED_TYPE.test(column.workType) ? value : valueText(value, column);
    return `IFNULL(LENGTH(${text}), -1), CAST(${text} AS BINARY)`;
  });
  return `LEFT(SHA1(CONCAT_WS(_binary ',', ${parts})), 16)`;
};
