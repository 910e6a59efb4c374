connections:
  main: sqlite:projects.db
