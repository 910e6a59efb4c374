connections:
  main: sqlite:shop.db
