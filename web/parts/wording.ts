export const figure = (count: number) => count.toLocaleString('en-US');

export const counted = (count: number, noun: string, plural = `${noun}s`) =>
  `${figure(count)} ${count === 1 ? noun : plural}`;

export function sizeOf(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['bytes', 'KB', 'MB', 'GB'][power]}`;
}

export function durationOf(milliseconds: number): string {
  const seconds = milliseconds / 1000;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 3600 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** The history's name for someone. */
export const personOf = (user: string) => (user === 'token:(server)' ? 'administrator' : user.replace(/^token:/, ''));

/** The library's advice names flags. The app has an input or a setting instead. */
export const withoutFlags = (message: string) =>
  message
    .replace(/name it with --date-format \(source\.dateFormat\)/, 'set "Date format"')
    .replace(/Name the format with --date-format \(source\.dateFormat\)/, 'Set "Date format"')
    .replace(/give --date-format (\w+) \(source\.dateFormat\)/, 'set "Date format" to $1')
    .replace(/Name the decimal mark with --decimal \. or --decimal , \(source\.decimal\)/, 'Set "Decimal mark"')
    .replace(/allow rounding with --round \(round: true\)/, 'have the template allow rounding')
    .replace(/add --force to append it again/, 'have an administrator import it all the same')
    .replace(/\. (?:List them with|See which are with): lading .*$/, '')
    .replace(/(Skipped, because .*)\. Add --force to import it all the same$/, '$1');
