/** Rails, Django and SQLAlchemy name their driver in the scheme, as in `postgis:` and `postgresql+psycopg:`. */
export const isPostgresUrl = (url: string) => /^(?:postgres|postgresql|postgis|pgsql)(?:\+\w+)?:/i.test(url);
