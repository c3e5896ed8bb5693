pricing:
  weights:
    Query.search: 5
  listSizes:
    Book.reviews: 5
    Query.search: 10
plans:
  anonymous: { capacity: 600, refillPerSecond: 10, maxQueryCost: 300 }
