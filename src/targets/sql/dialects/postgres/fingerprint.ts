import type { Column } from '../../schema.js';
import type { Dialect } from '../../session.js';

/** Version 2 hashed these columns with their type's own hash function, and all others as text. */
const isHashedByType = ({ type, equality, parse }: Column) =>
  !parse &&
  equality === 'exact' &&
  (type.kind === 'decimal' ? type.digits : /^(?:text|integer|boolean|date|datetime|uuid)$/.test(type.kind));

export const fingerprint: Dialect['fingerprint'] = (values, version) => {
  if (version === 2) {
    const parts = values.map(([value, column]) => (isHashedByType(column) ? value : `${value}::text COLLATE "C"`));
    return `hash_record_extended(ROW(${parts.join(', ')}), 0)`;
  }
  // Instants are printed in UTC, since an undo's session may have another time zone.
  const parts = values.map(([value, { type }]) =>
    type.kind === 'datetime' && type.utcSuffix ? `${value} AT TIME ZONE 'UTC'` : value,
  );
  // SQL_ASCII returns the bytes unconverted. md5() would accept text, but a server in FIPS mode refuses it.
  return `encode(substr(sha256(convert_to(ROW(${parts.join(', ')})::text, 'SQL_ASCII')), 1, 9), 'base64')`;
};

/**
 * PostgreSQL's hash of a numeric leaves out the sign, and that of a bigint or a timestamp folds 64 bits into 32.
 * A `bpchar` with no length keeps spaces at its end, which its hash leaves out.
 */
export const mayHideChange: Dialect['mayHideChange'] = (value, column, version) => {
  const { type, workType } = column;
  if (version !== 2 || !isHashedByType(column)) return undefined;
  if (type.kind === 'decimal') return `${value} <> 0`;
  return type.kind === 'datetime' || /^(?:bigint|bpchar)/.test(workType) ? `${value} IS NOT NULL` : undefined;
};
