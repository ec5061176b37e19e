attributes:
  age: {type: integer, min: 0, max: 120}
  income: {type: number, min: 0, places: 2}
preconditions:
  - base > 0
decisions:
  base: {table: [[age, base], ["< 65", 1000], [">= 65", 1500]]}
  rest: max(0, base - income / 4)
