connections:
  main: sqlite:listener.db
plugins: [./credit.mjs]
