connections:
  mail: smtp://localhost:1025?from=desk@example.com
