connections:
  main: sqlite:batch.db
