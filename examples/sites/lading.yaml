connections:
  main: sqlite:sites.db
