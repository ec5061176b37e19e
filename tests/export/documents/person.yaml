attributes:
  age: {type: integer, min: 0, max: 120}
  income: {type: number, min: 0, places: 2}
decisions:
  base: {table: [[age, base], ["< 65", 1000], [">= 65", 1500]]}
  allowance: max(0, base - income / 3)
require:
  - {then: {allowance: "0..1500"}}
