const full = new Intl.DateTimeFormat('en-GB', { dateStyle: 'full', timeStyle: 'long' });
const short = new Intl.DateTimeFormat('en-GB', { dateStyle: 'medium', timeStyle: 'short' });
const clock = new Intl.DateTimeFormat('en-GB', { timeStyle: 'short' });

/** An instant in the reader's own zone. The month is a word, so that no one takes it for the day. */
export function When({ at }: { at: string }) {
  const date = new Date(at);
  const isToday = date.toDateString() === new Date().toDateString();
  return (
    <time dateTime={at} title={full.format(date)} style={{ whiteSpace: 'nowrap' }}>
      {isToday ? `Today, ${clock.format(date)}` : short.format(date)}
    </time>
  );
}
