// Converts the driver's values to cells.
import { type Cell, TypedValue } from '../../../../values/typed.js';
import { asText } from '../../session.js';

export const cellOf = (value: unknown): Cell =>
  typeof value === 'number' || typeof value === 'bigint' ? new TypedValue('number', String(value)) : asText(value);
