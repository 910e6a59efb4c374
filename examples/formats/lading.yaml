connections:
  main: sqlite:shop.db
  legacy: sqlite:legacy.db
